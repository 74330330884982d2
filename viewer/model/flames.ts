// The boxes of a flame graph.
//
// A box works out its children when they are first drawn. The bottom-up tree needs that, since in
// full it has a box for each frame of each distinct stack, and the top-down tree gains by it.
import { sites } from "./data";
import { nameOf } from "./names";
import type { Amount, WeighedCalls } from "./weights";

export abstract class Flame implements Amount {
  weight = 0;
  samples = 0;
  site = 0;
  /** The weight that lies to its left. */
  start = 0;
  /** The depth of its deepest descendant. */
  reach = 0;
  readonly depth: number;
  private known: Flame[] | undefined;

  constructor(
    protected readonly tree: WeighedCalls,
    readonly parent: Flame | undefined,
  ) {
    this.depth = parent === undefined ? 0 : parent.depth + 1;
  }

  get fn(): number {
    return sites.fn[this.site];
  }

  /** The heaviest first. */
  get children(): Flame[] {
    if (this.known === undefined) {
      this.known = this.findChildren().sort(byWeight);
      let start = this.start;
      for (const child of this.known) {
        child.start = start;
        start += child.weight;
      }
    }
    return this.known;
  }

  /** The functions that lead to it from the root. */
  get path(): number[] {
    const path = this.parent === undefined ? [] : [this.fn];
    for (let flame = this.parent; flame?.parent !== undefined; flame = flame.parent) {
      path.push(flame.fn);
    }
    return path.reverse();
  }

  /** Follows the functions for as long as there are such boxes. */
  follow(path: readonly number[]): Flame {
    return path.reduce<Flame>(
      (flame, fn, step) =>
        (flame.depth === step && flame.children.find((child) => child.fn === fn)) || flame,
      this,
    );
  }

  /** The weight of those of its samples that end in a marked call. */
  abstract weightIn(isMarked: Uint8Array): number;

  protected abstract findChildren(): Flame[];
}

function byWeight(a: Flame, b: Flame): number {
  return b.weight - a.weight || (nameOf(a.fn) < nameOf(b.fn) ? -1 : 1);
}

/** A call, whose children are its callees. */
export class TopDown extends Flame {
  constructor(
    tree: WeighedCalls,
    parent?: Flame,
    private readonly call = 0,
  ) {
    super(tree, parent);
    this.weight = tree.total.weight[call];
    this.samples = tree.total.samples[call];
    this.site = tree.calls.site[call];
    this.reach = tree.reach[call];
  }

  get self(): Amount {
    return this.tree.self.at(this.call);
  }

  weightIn(isMarked: Uint8Array): number {
    const { calls, self } = this.tree;
    let weight = 0;
    for (let call = this.call; call < calls.end[this.call]; call++) {
      weight += isMarked[call] * self.weight[call];
    }
    return weight;
  }

  protected findChildren(): Flame[] {
    const { calls, total } = this.tree;
    const children = [];
    for (let call = this.call + 1; call < calls.end[this.call]; call = calls.end[call]) {
      if (total.samples[call] > 0) {
        children.push(new TopDown(this.tree, this, call));
      }
    }
    return children;
  }
}

/** The stacks that end in the same functions. Its children are their next callers. */
export class BottomUp extends Flame {
  /** For each stack, its last call, and the one that the children will stand for. */
  private readonly leaves: number[] = [];
  private readonly next: number[] = [];

  static root(tree: WeighedCalls): BottomUp {
    const root = new BottomUp(tree, undefined);
    tree.self.samples.forEach((count, call) => count > 0 && root.take(call, call));
    return root;
  }

  private take(leaf: number, next: number): void {
    this.leaves.push(leaf);
    this.next.push(next);
    this.weight += this.tree.self.weight[leaf];
    this.samples += this.tree.self.samples[leaf];
    this.reach = Math.max(this.reach, this.tree.calls.depth[leaf]);
  }

  weightIn(isMarked: Uint8Array): number {
    return this.leaves.reduce((sum, leaf) => sum + isMarked[leaf] * this.tree.self.weight[leaf], 0);
  }

  protected findChildren(): Flame[] {
    const { calls, self } = this.tree;
    const children = new Map<number, BottomUp>();
    this.next.forEach((call, index) => {
      if (call === 0) {
        return;
      }
      const child = children.get(calls.fn[call]) ?? new BottomUp(this.tree, this);
      const leaf = this.leaves[index];
      if (self.weight[leaf] >= child.weight) {
        child.site = calls.site[call];
        children.set(calls.fn[call], child);
      }
      child.take(leaf, calls.parent[call]);
    });
    return [...children.values()];
  }
}
