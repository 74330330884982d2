/** Gives each distinct pair of numbers an id, from 1 on. A Map is several times slower at this. */
export class Pairs {
  readonly first = [0];
  readonly second = [0];
  private slots = new Int32Array(1024);

  idOf(first: number, second: number): number {
    const slot = this.find(first, second);
    if (this.slots[slot] !== 0) {
      return this.slots[slot];
    }
    const id = this.first.push(first) - 1;
    this.second.push(second);
    this.slots[slot] = id;
    if (2 * id > this.slots.length) {
      this.grow();
    }
    return id;
  }

  /** The slot that holds the pair's id, or the free one that will. */
  private find(first: number, second: number): number {
    const hash = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
    for (let probe = hash ^ (hash >>> 15); ; probe++) {
      const slot = probe & (this.slots.length - 1);
      const id = this.slots[slot];
      if (id === 0 || (this.first[id] === first && this.second[id] === second)) {
        return slot;
      }
    }
  }

  private grow(): void {
    this.slots = new Int32Array(4 * this.slots.length);
    for (let id = 1; id < this.first.length; id++) {
      this.slots[this.find(this.first[id], this.second[id])] = id;
    }
  }
}
