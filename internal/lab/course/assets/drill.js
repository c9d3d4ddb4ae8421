// The screen of a drill: read the evidence, name the cause, and try remedies.

const drillRoot = $("drill-report").attachShadow({ mode: "open" });
let drillAnswer = null; // that made the drill on the screen
let drillJobs = 0; // so that the reply to an older one is dropped

function choiceLabel(type, { name, means, price }) {
  const input = Object.assign(element("input"), { type, name: type, value: name });
  return element("label", "", input, element("b", "", name), element("span", "", means.replaceAll("`", "") + (price ? ` Price ${price}.` : "")));
}

const chosenIn = (id) => [...$(id).querySelectorAll(":checked")].map((input) => input.value);

function setDrillBusy(busy) {
  $("drill-running").hidden = !busy;
  for (const id of ["drill-name", "drill-reveal", "drill-try"]) setUsable($(id), !busy);
}

async function askDrill(seed, answer) {
  const job = ++drillJobs;
  simulator.cancel();
  setDrillBusy(true);
  setText($("drill-said"), "");
  const reply = await simulator.run({ seed, drill: answer }, () => {}).catch((error) => ({ mistakes: [{ message: error instanceof Cancelled ? "" : error.message }] }));
  if (job !== drillJobs) return;
  setDrillBusy(false);
  if (reply.mistakes) return setText($("drill-said"), sentence(reply.mistakes[0].message));
  if (reply.drill.wrong) return setText($("drill-said"), `It is not ${answer.cause}. Look at the evidence again.`);
  showDrill(seed, answer, reply.drill);
}

function showDrill(seed, answer, view) {
  if (!view.known) {
    $("drill-causes").replaceChildren(...view.causes.map((cause) => choiceLabel("radio", cause)));
    $("drill-remedies").replaceChildren(...view.remedies.map((remedy) => choiceLabel("checkbox", remedy)));
  }
  drillAnswer = { seed, ...answer };
  remember("drill/seed", seed);
  if (view.met && answer.cause) remember("drill/done", "yes");
  $("drill-seed").value = seed;
  $("drill-desk").hidden = false;
  $("drill-naming").hidden = view.known;
  $("drill-trying").hidden = !view.known;
  setText($("drill-budget"), `You may spend ${view.budget}.`);
  setText($("drill-headline"), (answer.cause && !answer.remedies ? "Right. " : "") + view.headline);
  drawReport(drillRoot, view.report);
  scrollTo(0, 0);
  if (view.known) $("drill-headline").focus({ preventScroll: true });
}

const newDrill = () => askDrill(String(1 + Math.floor(Math.random() * 99999)), {});

function openDrill() {
  if (drillAnswer) return;
  if (recall("drill/seed")) askDrill(recall("drill/seed"), {});
  else newDrill();
}

onPress($("drill-new"), newDrill);
onPress($("drill-jump"), () => $("drill-desk").querySelector("fieldset:not([hidden]) input")?.focus());
$("drill-seed").addEventListener("change", () => askDrill($("drill-seed").value.trim() || "1", {}));
onPress($("drill-reveal"), () => askDrill(drillAnswer.seed, { reveal: true }));
onPress($("drill-name"), () => {
  const [cause] = chosenIn("drill-causes");
  if (cause) askDrill(drillAnswer.seed, { cause });
  else setText($("drill-said"), "Choose a cause first.");
});
onPress($("drill-try"), () => {
  const { seed, cause, reveal } = drillAnswer;
  const remedies = chosenIn("drill-remedies");
  if (remedies.length) askDrill(seed, { cause, reveal, remedies });
  else setText($("drill-said"), "Choose a remedy first.");
});
