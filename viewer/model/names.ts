// What functions and sites are called.
import { facts, functions, Kind, sites } from "./data";
import { shorten } from "../shorten";

export function nameOf(fn: number): string {
  return fn === 0 ? "all" : facts.strings[functions.name[fn]];
}

export function moduleOf(fn: number): string {
  return facts.strings[functions.module[fn]];
}

/** Whether it is a frame of a stack, and neither the root nor a thread's name. */
export function isFrame(fn: number): boolean {
  return functions.kind[fn] !== Kind.Thread;
}

export function kindOf(site: number): Kind {
  return sites.isInlined[site] ? Kind.Inlined : functions.kind[sites.fn[site]];
}

/** "/src/main.c:12", or as much of that as is known. */
export function placeOf(site: number): string {
  const file = facts.strings[sites.file[site]];
  return file && sites.line[site] ? `${file}:${sites.line[site]}` : file;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

const shortNames = new Map<number, string>();

/** The name without its types and folders. */
export function shortNameOf(fn: number): string {
  let short = shortNames.get(fn);
  if (short === undefined) {
    const name = nameOf(fn);
    short = (isFrame(fn) && !name.startsWith("[") && shorten(name)) || name;
    shortNames.set(fn, short);
  }
  return short;
}
