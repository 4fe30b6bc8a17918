// The page. Text from the user or from a model only ever goes into `textContent` and `value`.

const ids = "source target from to copy speed problem name about pick file veil".split(" ");
const page = Object.fromEntries(ids.map((id) => [id, document.getElementById(id)]));
const names = new Intl.DisplayNames("en", { type: "language" });

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
worker.onerror = () => (page.problem.textContent = "The translator did not start. Try reloading.");
navigator.serviceWorker?.register("offline.js");

/** The open model's groups of source and target languages. */
let languages;
/** The worker takes one job at a time, so that answers come in order. */
let queue = Promise.resolve();
/** Whether a translation is in the queue and has yet to read the text. */
let isWaiting = false;

function ask(job, request) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ job, ...request }, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      data.error ? reject(new Error(data.error)) : resolve(data);
    };
  });
}

function enqueue(failure, job) {
  queue = queue.then(job).catch((error) => {
    page.problem.textContent = `${failure}: ${error.message}`;
  });
}

function translate() {
  if (isWaiting) return;
  isWaiting = true;
  enqueue("Cannot translate", async () => {
    isWaiting = false;
    if (!languages) return;
    const [from, to] = [page.from, page.to].map((select) => select.value || undefined);
    page.target.setAttribute("aria-busy", true);
    const { text, milliseconds } = await ask("translate", { text: page.source.value, from, to });
    page.target.setAttribute("aria-busy", isWaiting);
    page.target.textContent = text;
    page.speed.textContent = text.trim() && `${Math.ceil(milliseconds)} ms on this device`;
    page.copy.disabled = !text.trim();
    page.copy.textContent = "Copy";
    [page.source.lang, page.target.lang] = [page.from.value, page.to.value];
  });
}

/** With no `file`, the built-in model. */
function open(file) {
  enqueue(`Cannot open ${file?.name ?? "the built-in model"}`, async () => {
    const model = await ask("open", { file });
    const note = !file && "For everyday phrases, not for articles";
    page.name.textContent = file?.name ?? "The small built-in model";
    page.about.textContent = [note || model.origin, model.licence].filter(Boolean).join(" · ");
    page.problem.textContent = "";
    languages = model.languages;
    offer(
      page.from,
      languages.flatMap(({ from }) => from),
    );
    offerTargets();
  });
}

function offerTargets() {
  offer(
    page.to,
    languages.filter(({ from }) => from.includes(page.from.value)).flatMap(({ to }) => to),
  );
  translate();
}

function offer(select, codes) {
  const chosen = select.value;
  const option = (code) => new Option(languageName(code), code, false, code === chosen);
  select.replaceChildren(...[...new Set(codes)].map(option));
  select.disabled = select.length < 2;
}

function languageName(code) {
  try {
    return names.of(code.replace("_", "-"));
  } catch {
    return code || "the model's language";
  }
}

page.source.oninput = () => {
  if (languages) page.problem.textContent = "";
  translate();
};
page.from.onchange = offerTargets;
page.to.onchange = translate;

page.copy.hidden = !navigator.clipboard;
page.copy.onclick = async () => {
  await navigator.clipboard.writeText(page.target.textContent);
  page.copy.textContent = "Copied";
};

page.pick.onclick = () => page.file.click();
page.file.onchange = () => {
  if (page.file.files[0]) open(page.file.files[0]);
  // The same file may be picked again once it is mended.
  page.file.value = "";
};

// Dragged text is left to the text box.
document.ondragenter = document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  page.veil.hidden = false;
};
document.ondragleave = (event) => {
  if (!event.relatedTarget) page.veil.hidden = true;
};
document.ondrop = (event) => {
  page.veil.hidden = true;
  if (!event.dataTransfer.files[0]) return;
  event.preventDefault();
  open(event.dataTransfer.files[0]);
};

open();
