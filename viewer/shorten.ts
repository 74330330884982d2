// Names without their types and folders, for where there is little room.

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

export function shorten(name: string): string {
  const plain = name
    .replaceAll("(anonymous namespace)::", "")
    .replace(/\[abi:\w+\]/g, "")
    .replace(/(operator<<?) </g, "$1<");
  return withoutArguments(plain)
    .replace(/ (const|volatile|&&?)(?= |::|$)/g, "")
    .replace(/([ :])(?:file:)?\/\S*\//, "$1");
}
