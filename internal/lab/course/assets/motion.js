// Plays simulated requests in slow motion, side by side on one clock. Each row is one call to
// a shard, and each bar in it is one attempt. Every time and every word comes from the trace.

const mostCalls = 8;
const playSeconds = 9;

const millis = (ms) => `${ms < 10 ? ms.toFixed(1) : Math.round(ms).toLocaleString("en")}\u00a0ms`;
const percent = (share) => `${100 * share}%`;

const fates = {
  lost: "too late", cancelled: "cancelled", dropped: "dropped", late: "out of time",
  overloaded: "refused", failed: "failed", unavailable: "unreachable", pending: "unused",
};
const errors = ["late", "overloaded", "failed", "unavailable"];

// A call is a first attempt and the ones that follow it.
function allCalls(spans, depth) {
  const calls = [];
  for (const attempt of spans ?? []) {
    if (attempt.role === "first") calls.push({ service: attempt.service, name: `${attempt.service ?? "shard"} ${attempt.shard}`, depth, attempts: [] });
    calls.at(-1).attempts.push(attempt);
  }
  for (const call of calls) {
    call.winner = call.attempts.find((attempt) => attempt.fate === "won");
    call.ended = call.winner?.returned_ms ?? Math.max(...call.attempts.map((attempt) => attempt.returned_ms));
  }
  return calls;
}

// The calls that ended last, in their own order. Of each service there is one, with what it called below it.
function callsOf(spans, depth = 0) {
  const calls = allCalls(spans, depth);
  const latest = [...calls].sort((a, b) => b.ended - a.ended);
  const shown = (call) => (call.service ? latest.find((other) => other.service === call.service) === call : latest.indexOf(call) < mostCalls);
  return calls.filter(shown).flatMap((call) => [call, ...call.attempts.flatMap((attempt) => callsOf(attempt.calls, depth + 1))]);
}

// What there is to say of a request, each sentence with the time from which it is true.
function storyOf(request, calls, end) {
  const fansOut = request.shards === 1 ? "The request makes one call." : `The request fans out to ${request.shards} shards.`;
  const story = [{ at: 0, text: calls[0]?.service ? "The request asks its services." : fansOut }];
  const [last, before] = calls.filter((call) => call.depth === 0).sort((a, b) => b.ended - a.ended);
  if (before?.winner && before.ended < 0.9 * last.ended && last.attempts[0].sent_ms < before.ended && !request.partial) {
    story.push({ at: before.ended, text: `All the others have answered. It waits for ${last.name}.` });
  }
  for (const attempt of last?.attempts.filter((attempt) => attempt.role !== "first") ?? []) {
    story.push({ at: attempt.sent_ms, text: `After ${millis(attempt.sent_ms)}, a ${attempt.role} for ${last.name} goes to node ${attempt.node}.` });
  }
  const role = last?.winner?.role ?? "first";
  const how = request.partial ? "The answer is partial." : role !== "first" ? `A ${role} answered first.` : last ? `The last to answer was ${last.name}.` : "";
  story.push({ at: end, text: `${how} The request took ${millis(request.ms)}.` });
  return story.sort((a, b) => a.at - b.at);
}

// An attempt turns red once it has taken three times as long as the middle one of those that answered.
function slowAfter(request) {
  const times = (request.spans ?? []).filter((a) => a.fate === "won" && !a.service).map((a) => a.returned_ms - a.sent_ms).sort((a, b) => a - b);
  return times.length < 3 ? Infinity : 3 * times[times.length >> 1];
}

function attemptBar(attempt, call, { end, axis, slow }) {
  // A bar ends when its call no longer waits for it.
  const until = Math.max(attempt.sent_ms, Math.min(attempt.returned_ms, call.winner ? call.ended : end));
  const bar = element("i", attempt.role === "first" ? "bar" : "bar extra");
  const note = element("span", "note");
  const name = attempt.role === "first" ? `node ${attempt.node}` : `${attempt.role} on ${attempt.node}`;
  bar.style.left = percent(attempt.sent_ms / axis);
  return {
    lane: element("div", "lane", bar, note),
    show(now) {
      const reached = Math.min(now, until);
      const over = now >= until;
      bar.hidden = note.hidden = now < attempt.sent_ms;
      bar.style.width = percent(Math.max(0, reached - attempt.sent_ms) / axis);
      bar.dataset.state = !over ? "out" : attempt.fate === "won" ? "won" : errors.includes(attempt.fate) ? "failed" : "unused";
      bar.classList.toggle("slow", reached - attempt.sent_ms > slow);
      note.style.left = percent(reached / axis);
      const unused = call.winner && attempt.fate === "pending" ? "overtaken" : fates[attempt.fate] ?? attempt.fate;
      setText(note, !over ? name : attempt.fate === "won" ? `✓ ${name}` : `✗ ${name}, ${unused}`);
    },
  };
}

function requestPicture(request, axis) {
  const calls = callsOf(request.spans);
  const end = request.timing.elapsed_ms;
  const story = storyOf(request, calls, end);
  const [clock, words, cursor] = [element("b", "clock"), element("p", "story"), element("i", "cursor")];
  const rows = calls.map((call) => {
    const bars = call.attempts.map((attempt) => attemptBar(attempt, call, { end, axis, slow: slowAfter(request) }));
    return { call, bars, row: element("div", "call", element("span", "shard", "› ".repeat(call.depth) + call.name), element("div", "lanes", ...bars.map((bar) => bar.lane))) };
  });
  const outside = request.ms - end;
  const remarks = [
    calls[0]?.service ? "Of each service, this is the call that ended last." :
    calls.length < request.shards ? `These are the ${calls.length} of its ${request.shards} calls that ended last.` : "",
    outside > request.ms / 10 ? `It spent ${millis(outside)} outside the aggregator.` : "",
  ].join(" ").trim();
  return {
    figure: element("figure", calls[0]?.service ? "request system" : "request",
      element("figcaption", "", element("h3", "", request.name), clock),
      element("div", "calls", element("i", "origin"), ...rows.map(({ row }) => row), element("div", "ruler", cursor)),
      words, remarks && element("p", "help", remarks)),
    show(now) {
      for (const { call, bars, row } of rows) {
        for (const bar of bars) bar.show(now);
        row.classList.toggle("waiting", now < Math.min(call.ended, end));
      }
      cursor.hidden = now >= end;
      cursor.style.left = percent(now / axis);
      setText(clock, now < end ? millis(now) : `${request.partial ? "partial at" : "✓"} ${millis(request.ms)}`);
      setText(words, story.findLast((part) => part.at <= now).text);
    },
  };
}

class Motion {
  #button = element("button", "", "Play");
  #slider = Object.assign(element("input"), { type: "range", min: 0, max: 200, value: 200 });
  #stage = element("div", "requests");
  #pictures = [];
  #axis = 1;
  #frame = 0;

  constructor(box) {
    this.#slider.setAttribute("aria-label", "Time since the request began");
    box.append(this.#stage, element("div", "row player", this.#button, this.#slider, element("span", "basis", "simulation")));
    onPress(this.#button, () => (this.#frame ? this.pause() : this.#play()));
    this.#slider.addEventListener("input", () => {
      this.pause();
      this.#show(this.#slider.value / this.#slider.max);
    });
  }

  // It plays by itself, once, unless the reader has asked for less motion.
  start(requests) {
    this.pause();
    this.#axis = Math.max(0.001, ...requests.map((request) => request.timing.elapsed_ms));
    this.#pictures = requests.map((request) => requestPicture(request, this.#axis));
    this.#stage.replaceChildren(...this.#pictures.map((picture) => picture.figure));
    this.#show(1);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.#play();
  }

  pause() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    setText(this.#button, "Play");
  }

  // Time runs with the square of the slider, so that the first milliseconds of a long request can be seen.
  #show(position) {
    const now = this.#axis * position ** 2;
    this.#slider.value = position * this.#slider.max;
    this.#slider.setAttribute("aria-valuetext", millis(now));
    for (const picture of this.#pictures) picture.show(now);
  }

  #play() {
    const from = (this.#slider.value / this.#slider.max) % 1;
    let began;
    const step = (time) => {
      began ??= time;
      const position = Math.min(1, from + (time - began) / 1000 / playSeconds);
      this.#show(position);
      if (position < 1) this.#frame = requestAnimationFrame(step);
      else this.pause();
    };
    setText(this.#button, "Pause");
    this.#frame = requestAnimationFrame(step);
  }
}

