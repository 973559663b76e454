// The server renders everything. This adds keys, dropped files, and staying in place after a decision.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// Status 202 means that the work goes on.
async function follow() {
  const reply = await fetch(address).catch(() => null);
  if (reply?.status !== 202) return location.reload();
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.querySelector("#progress").replaceChildren(...fresh.querySelector("#progress").childNodes);
  setTimeout(follow, 250);
}
if (document.querySelector("#progress")) follow();

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  target.matches("input") ? target.focus() : target.click();
});

// A second click would only be refused as out of date. The page that follows opens where this one was left.
let isSent = false;
addEventListener("pageshow", () => (isSent = false));
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (isSent) return event.preventDefault();
  isSent = true;
  const card = event.submitter?.closest("article");
  if (card) sessionStorage.place = JSON.stringify([card.id, card.getBoundingClientRect().top, event.submitter.value]);
});
if (sessionStorage.place) {
  const [id, top, value] = JSON.parse(sessionStorage.place);
  sessionStorage.removeItem("place");
  const card = document.getElementById(id);
  const button = card?.querySelector(`.values [value="${CSS.escape(value)}"]`);
  button?.closest("details")?.setAttribute("open", "");
  (button ?? card)?.focus({ preventScroll: true });
  if (card) scrollBy(0, card.getBoundingClientRect().top - (button ? top : Math.max(top, 16)));
}

document.querySelector("#settings")?.addEventListener("input", () => {
  document.querySelector(".actions").classList.add("changed");
  document.querySelector(".actions button").classList.add("primary");
});

const upload = document.querySelector("#upload");
if (upload) {
  const inputs = [...upload.querySelectorAll("input")];
  const send = () => {
    const bytes = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
    document.querySelector("#too-large").hidden = bytes <= upload.dataset.most;
    if (bytes && bytes > upload.dataset.most) return;
    upload.classList.add("sending");
    upload.submit();
  };
  upload.addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    send();
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    upload.classList.add("over");
  });
  addEventListener("dragleave", () => upload.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    upload.classList.remove("over");
    if (event.target.matches("input")) return void (event.target.files = event.dataTransfer.files);
    upload.reset();
    inputs[0].files = event.dataTransfer.files;
    send();
  });
}

document.querySelectorAll("[data-copy]").forEach((button) =>
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  }),
);
