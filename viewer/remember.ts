/** Keeps the results of the last few calls. Arguments are compared by identity. */
export function remember<Inputs extends unknown[], Result>(
  work: (...inputs: Inputs) => Result,
  size = 3,
): (...inputs: Inputs) => Result {
  let known: { inputs: Inputs; result: Result }[] = [];
  return (...inputs) => {
    const found = known.find((each) => each.inputs.every((input, i) => input === inputs[i]));
    const entry = found ?? { inputs, result: work(...inputs) };
    known = [entry, ...known.filter((each) => each !== entry)].slice(0, size);
    return entry.result;
  };
}
