// Numbers as text.
import { facts } from "./model/data";
import { isTime } from "./model/tracks";
import type { Amount } from "./model/weights";

const COUNTS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const TIME_UNITS = [
  { size: 1e9, name: "s" },
  { size: 1e6, name: "ms" },
  { size: 1e3, name: "µs" },
  { size: 1, name: "ns" },
];

export const SAMPLES = facts.countName || "samples";

export function formatCount(count: number): string {
  return COUNTS.format(count);
}

/** "1.25 s", "340 ms" */
export function formatTime(nanoseconds: number): string {
  const { size, name } = TIME_UNITS.find((unit) => nanoseconds >= unit.size) ?? TIME_UNITS[1];
  const value = nanoseconds / size;
  return `${value.toFixed(value >= 100 || value === 0 ? 0 : value >= 10 ? 1 : 2)} ${name}`;
}

/** A place on the time axis, with the digits that tell it from one that is `step` away. */
export function formatMoment(time: number, step: number): string {
  if (facts.isAggregate) {
    return formatCount(time / facts.weightScale);
  }
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(step / 1e9) - 1e-9), 0), 9);
  return `${(time / 1e9).toFixed(digits)} s`;
}

export function formatSpan(from: number, to: number): string {
  const step = (to - from) / 100;
  return `${formatMoment(from, step)} to ${formatMoment(to, step)}`;
}

/** It is "0%" or "100%" only if that is exact. */
export function formatShare(part: number, whole: number): string {
  if (part === 0 || Math.abs(part - whole) <= whole * 1e-12) {
    return part === 0 ? "0%" : "100%";
  }
  return `${Math.min(Math.max((100 * part) / whole, 0.01), 99.99).toFixed(2)}%`;
}

/** What weights are weights of. */
export function measureOf(event: number): string {
  const unit = (facts.isAggregate && facts.countName) || facts.events[event].unit;
  return isTime(event) ? "time" : unit || SAMPLES;
}

/** A weight for a column, where only a time needs its unit. */
export function formatWeight(weight: number, event: number): string {
  return isTime(event) ? formatTime(weight) : formatCount(weight / facts.weightScale);
}

function counted(number: string, noun: string): string {
  return `${number} ${number === "1" && noun === "samples" ? "sample" : noun}`;
}

/** The weight and, where that is something else, the count of samples. Each has its unit. */
export function formatAmount({ weight, samples }: Amount, event: number): string[] {
  const number = formatWeight(weight, event);
  const weighed = isTime(event) ? number : counted(number, measureOf(event));
  return facts.isAggregate ? [weighed] : [weighed, counted(formatCount(samples), SAMPLES)];
}
