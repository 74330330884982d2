// Prints the microseconds that Chrome DevTools finds each function of a trace to have taken itself.
import { analyzeTrace } from "@paulirish/trace_engine/analyze-trace.mjs";

const { parsedTrace } = await analyzeTrace(process.argv[2]);
const times = {};
for (const [entry, node] of parsedTrace.data.Renderer.entryToNode)
  times[entry.name] = (times[entry.name] ?? 0) + node.selfTime;
console.log(JSON.stringify(times));
