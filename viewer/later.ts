const waiting = new Set<Later>();

function showBusy(): void {
  document.body.setAttribute("aria-busy", String(waiting.size > 0));
}

/** Work that is put off until requests for it pause. The page counts as busy until it is done. */
export class Later {
  private work: (() => void) | undefined;
  private timer = 0;

  constructor(private readonly milliseconds: number) {}

  /** Replaces whatever was waiting. */
  schedule(work: () => void): void {
    clearTimeout(this.timer);
    this.work = work;
    this.timer = setTimeout(() => this.flush(), this.milliseconds);
    waiting.add(this);
    showBusy();
  }

  flush(): void {
    const { work } = this;
    this.cancel();
    work?.();
  }

  cancel(): void {
    clearTimeout(this.timer);
    this.work = undefined;
    waiting.delete(this);
    showBusy();
  }
}
