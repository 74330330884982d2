// What functions and sites are called.
import { facts, functions, Kind, sites } from "./data";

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

/** An operator's name, which may hold brackets that do not pair, an arrow, or any one character. */
const TOKEN = /\boperator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?| (?=\w))|->|[^]/g;

/** Leaves out template arguments and parameters: the brackets that directly follow a name. */
function withoutArguments(name: string): string {
  let kept = "";
  let depth = 0;
  let start = 0;
  let hasParameters = false;
  for (const token of name.match(TOKEN) ?? []) {
    const opens = token === "<" || token === "(";
    if (depth > 0) {
      depth += opens ? 1 : token === ">" || token === ")" ? -1 : 0;
    } else if (opens && /[^\s.:(&]/.test(kept.slice(-1))) {
      depth = 1;
      hasParameters ||= token === "(";
    } else {
      kept += token;
      // What stands before a space and the parameters is the return type.
      start = token === " " && !hasParameters ? kept.length : start;
    }
  }
  return depth > 0 ? name : kept.slice(hasParameters ? start : 0);
}

function shorten(name: string): string {
  const plain = name
    .replaceAll("(anonymous namespace)::", "")
    .replace(/\[abi:\w+\]/g, "")
    .replace(/(operator<<?) </g, "$1<");
  return withoutArguments(plain)
    .replace(/ (const|volatile|&&?)(?= |::|$)/g, "")
    .replace(/([ :])(?:file:)?\/\S*\//, "$1");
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
