/**
 * Notices a silent peer. It counts ticks, not the clock: time that this process spent blocked or stopped is one tick,
 * so it is not blamed on the peer.
 */
export class Watchdog {
  private silentSeconds = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(limitSeconds: number, onSilence: () => void) {
    this.timer = setInterval(() => {
      if (++this.silentSeconds === limitSeconds) onSilence();
    }, 1000).unref();
  }

  heard(): void {
    this.silentSeconds = 0;
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
