// Colours. The hue tells a frame's kind, and the shade only sets it apart from its neighbours.
import { facts, Kind } from "../model/data";

export const SHADES = 5;

/** How a box stands out: as usual, as a caller of the zoomed frame, or as no match. */
export const enum Tone {
  Plain,
  Pale,
  Muted,
}

/** Kinds differ in lightness too, which is what is left when hues cannot be told apart. */
const LIGHTNESS: Record<Kind, number> = {
  [Kind.Thread]: 80,
  [Kind.Program]: 70,
  [Kind.Library]: 72,
  [Kind.Inlined]: 83,
  [Kind.Kernel]: 72,
  [Kind.Generated]: 74,
  [Kind.Wait]: 84,
  [Kind.Cut]: 72,
};

/** Red, green, blue and alpha, as the bytes of an image have them. */
function pixelOf(hue: number, saturation: number, lightness: number): number {
  const reach = (saturation / 100) * Math.min(lightness, 100 - lightness);
  const channels = [0, 8, 4].map((phase) => {
    const sector = (phase + hue / 30) % 12;
    return 2.55 * (lightness - reach * Math.max(Math.min(sector - 3, 9 - sector, 1), -1));
  });
  return new Int32Array(Uint8Array.of(...channels, 255).buffer)[0];
}

export class Palette {
  readonly ink: string;
  readonly faint: string;
  readonly rule: string;
  readonly band: string;
  /** The text of boxes, by tone. */
  readonly labels: string[];
  private readonly pixels: number[] = [];

  constructor(private readonly isDark: boolean) {
    const style = getComputedStyle(document.documentElement);
    [this.ink, this.faint, this.rule, this.band] = ["ink", "faint", "rule", "band"].map((name) =>
      style.getPropertyValue(`--${name}`),
    );
    this.labels = ["#16130f", isDark ? "#d9dce1" : "#4a4f57", this.faint];
    for (const tone of [Tone.Plain, Tone.Pale, Tone.Muted]) {
      facts.kinds.forEach((_, kind) => {
        for (let shade = 0; shade < SHADES; shade++) {
          this.pixels.push(pixelOf(...this.hsl(kind, tone, shade)));
        }
      });
    }
  }

  private hsl(kind: Kind, tone: Tone, shade: number): [number, number, number] {
    const { hue, saturation } = facts.kinds[kind];
    const offset = shade - (SHADES - 1) / 2;
    switch (tone) {
      case Tone.Plain:
        return this.isDark
          ? [hue + offset, 0.68 * saturation, LIGHTNESS[kind] - 11 + 1.6 * offset]
          : [hue + offset, saturation, LIGHTNESS[kind] + 1.6 * offset];
      case Tone.Pale:
        return this.isDark ? [hue, 0.35 * saturation, 25] : [hue, 0.8 * saturation, 89];
      case Tone.Muted:
        return [220, 10, (this.isDark ? 21 : 91) + offset / 2];
    }
  }

  pixel(kind: Kind, tone: Tone, shade: number): number {
    return this.pixels[(tone * facts.kinds.length + kind) * SHADES + shade];
  }

  colour(kind: Kind): string {
    const [hue, saturation, lightness] = this.hsl(kind, Tone.Plain, (SHADES - 1) / 2);
    return `hsl(${hue} ${saturation}% ${lightness}%)`;
  }
}
