import type { ProfileData } from "./data";

const FIELDS = 5;

/** The call tree. A node is an index, and 0 is the root. */
export class Tree {
  readonly count: number;
  /** The weight that lies to the left of each node. */
  readonly start: Float64Array;
  /** The index after each node's last descendant. */
  readonly end: Uint32Array;
  readonly parent: Uint32Array;

  constructor(readonly data: ProfileData) {
    this.count = data.nodes.length / FIELDS;
    this.start = new Float64Array(this.count);
    this.end = new Uint32Array(this.count).fill(this.count);
    this.parent = new Uint32Array(this.count);

    const path = [0];
    for (let node = 1; node < this.count; node++) {
      const closed = path.splice(this.depth(node));
      closed.forEach((other) => (this.end[other] = node));
      this.parent[node] = path[path.length - 1];
      this.start[node] =
        closed.length > 0
          ? this.start[closed[0]] + this.total(closed[0])
          : this.start[this.parent[node]];
      path.push(node);
    }
  }

  depth(node: number): number {
    return this.data.nodes[node * FIELDS];
  }

  total(node: number): number {
    return this.data.nodes[node * FIELDS + 1];
  }

  kind(node: number): number {
    return this.data.nodes[node * FIELDS + 2];
  }

  nameIndex(node: number): number {
    return this.data.nodes[node * FIELDS + 3];
  }

  name(node: number): string {
    return this.data.strings[this.nameIndex(node)];
  }

  file(node: number): string {
    return this.data.strings[this.data.nodes[node * FIELDS + 4]];
  }

  self(node: number): number {
    let weight = this.total(node);
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) {
      weight -= this.total(child);
    }
    return weight;
  }

  /** The weight of the samples that have a matching frame, each counted once. */
  matchedWeight(matches: boolean[]): number {
    let weight = 0;
    for (let node = 1; node < this.count; ) {
      const isMatch = matches[this.nameIndex(node)];
      weight += isMatch ? this.total(node) : 0;
      node = isMatch ? this.end[node] : node + 1;
    }
    return weight;
  }
}
