/** Keeps the shown job in the page's address, so that links, Back and Forward lead to jobs. */
export class JobHistory {
  #jobs;
  #show;
  #isStepping = false;

  constructor(jobs, show) {
    this.#jobs = jobs;
    this.#show = show;
  }

  /** Shows the job that the address names, or else `usual`, now and whenever the address changes. */
  start(usual) {
    // The browser would put back a position that belongs to another job's layout.
    history.scrollRestoration = "manual";
    const follow = () => {
      const job = this.#jobs.find(({ id }) => location.hash === `#job-${id}`) ?? usual;
      this.#isStepping = false;
      history.replaceState(null, "", `#job-${job.id}`);
      this.#show(job);
    };
    addEventListener("hashchange", follow);
    follow();
  }

  /** A run of key presses makes one entry, so that Back does not retrace every step. */
  visit(job, { byKey }) {
    const hash = `#job-${job.id}`;
    if (hash === location.hash) return;
    if (byKey && this.#isStepping) history.replaceState(null, "", hash);
    else history.pushState(null, "", hash);
    this.#isStepping = byKey;
    this.#show(job);
  }
}
