// The profile as src/views/html.c writes it into the page.

export interface Kind {
  label: string;
  hue: number;
  saturation: number;
}

export interface ProfileData {
  title: string;
  headline: string;
  unit: string;
  kinds: Kind[];
  /** Five numbers a node, each node before its children: depth, total, kind, name, file. */
  nodes: number[];
  /** What a node's name and file index. */
  strings: string[];
}

export function readProfile(): ProfileData {
  return JSON.parse(document.getElementById("profile")?.textContent ?? "") as ProfileData;
}
