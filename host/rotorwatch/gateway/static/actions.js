// Logging in, and the dialog in which someone acts on a point.

import { change } from "./address.js";
import { byId, element, onClick, remember, remembered } from "./elements.js";
import { ask, post, Refusal } from "./requests.js";

const DONE_SHOWN_MS = 8000;
const SESSION_EVERY_MS = 15_000;
const ACTIONS = {
  acknowledge: {
    title: "Acknowledge",
    effect: "You take this alarm on. The machine stays faulty, and nobody is called again unless it gets worse.",
    field: "alarm_id",
  },
  mark_known: {
    title: "Mark as known",
    effect: "The fault is accepted until it is repaired, also if it goes and comes back. Nobody is called again unless it gets worse.",
    field: "alarm_id",
  },
  withdraw_alarm: {
    title: "Withdraw as false",
    effect: "The recordings that last raised this alarm no longer count, unless a changed setting has already cleared them. An earlier alarm and the baseline stay. Say in the note why the alarm is false.",
    field: "alarm_id",
  },
  record_repair: {
    title: "Record a repair",
    effect: "This ends the alarm, and learns a new baseline. Whatever the machine does meanwhile is taken as healthy, so do it only after the repair.",
    ofFolder: "The next recordings are learned as a new baseline, and the first of them ends the alarm. They are taken as healthy, so do this only after the repair.",
    field: "duration_s",
  },
  take_waveform: {
    title: "Take a waveform",
    effect: "A waveform is taken now, analysed and stored. On a slow line that can take a minute.",
    ofFolder: "The folder's latest recording is analysed and stored.",
    field: "channel",
  },
};

let session = {};
let sessionDueMs = 0;
let afterLogin; // the action for which the login was opened
let acting;
let refresh;

export const isReadOnly = () => session.has_logins === false;

// The button holds the alarms that were shown, so that a worse one since is not signed unseen.
// The action can be taken at the `others` of the machine's points too.
export function actionButton(action, card, { isMain, channels = [], others = [] } = {}) {
  const target = ({ machine, episode, is_folder: isFolder }) => ({ name: machine, alarmId: episode?.alarm_id, isFolder });
  const request = JSON.stringify({ action, channels, targets: [card, ...others].map(target) });
  const attributes = { class: isMain ? "button main" : "button", "data-key": action, "data-acts": request };
  return session.has_logins && element("button", attributes, ACTIONS[action].title);
}

export async function updateSession() {
  if (performance.now() < sessionDueMs) return;
  const [token, before] = [remembered("token"), session];
  const answer = await ask("session");
  if (token !== remembered("token")) return; // someone has logged in or out meanwhile
  [session, sessionDueMs] = [answer, performance.now() + SESSION_EVERY_MS];
  showAccount();
  if (session.has_logins !== before.has_logins) dispatchEvent(new Event("loaded"));
}

function showAccount() {
  byId("account").hidden = !session.has_logins;
  byId("account").textContent = session.login ? `Log out ${session.login}` : "Log in";
}

function setLogin(login, token = "") {
  remember("token", token);
  session = { ...session, login };
  showAccount();
}

function openLogin(then) {
  afterLogin = then;
  const form = byId("login").querySelector("form");
  const isSafe = isSecureContext || session.plain_login;
  form.reset();
  form.querySelector("fieldset").hidden = form.querySelector(".main").disabled = !isSafe;
  form.querySelector(".refusal").textContent = isSafe
    ? ""
    : "Your password would cross the network unencrypted. Open this page over HTTPS, or on the gateway's own computer.";
  byId("login").showModal();
}

function openAction(request) {
  if (!session.login) return openLogin(() => openAction(request));
  const form = byId("action").querySelector("form");
  const { title, effect, ofFolder, field } = ACTIONS[request.action];
  const [own, ...others] = request.targets;
  acting = request;
  form.reset();
  byId("action-title").textContent = `${title}: ${own.name}`;
  byId("action-effect").textContent = (own.isFolder && ofFolder) || effect;
  form.querySelector(".main").textContent = title;
  form.querySelector(".refusal").textContent = "";
  form.elements.by.value = session.login;
  form.elements.channel.replaceChildren(new Option("The worst", ""), ...request.channels.map((name) => new Option(name, name)));
  for (const name of ["duration_s", "channel"]) form.elements[name].parentElement.hidden = name !== field || own.isFolder;
  form.elements.all.parentElement.hidden = !others.length;
  byId("other-points").textContent = `Also at ${others.map(({ name }) => name).join(", ")}`;
  byId("action").showModal();
  form.elements.note.focus();
}

async function logIn({ login, password }) {
  const answer = await post("login", { login: login.trim(), password });
  setLogin(answer.login, answer.token);
  byId("login").close();
  byId("login").querySelector("form").reset();
  afterLogin?.();
}

async function act({ by, note, duration_s: duration, channel, all }) {
  const { action, targets } = acting;
  const { field } = ACTIONS[action];
  try {
    for (const target of all ? targets : targets.slice(0, 1)) {
      const values = { alarm_id: target.alarmId, duration_s: !target.isFolder && Number(duration), channel };
      // After a failure at one point, those before it are not acted on again.
      target.event ??= await post(action, { name: target.name, by, note, [field]: values[field] || null });
      say(`${target.name}: ${target.event.summary}.`);
    }
    const [{ name, event }] = targets;
    if (acting.targets === targets) byId("action").close(); // and not one that was opened since
    if (event.kind === "waveform") {
      dispatchEvent(new CustomEvent("send-to", { detail: "spectra" }));
      change({ machine: name, waveform: event.id }, true);
    }
    refresh();
  } catch (error) {
    if (error.status === 401) {
      setLogin(null);
      openLogin(); // over this dialog, so that the note is not lost
    }
    throw error;
  }
}

let saying;
function say(text) {
  byId("done").textContent = text;
  clearTimeout(saying);
  saying = setTimeout(() => (byId("done").textContent = ""), DONE_SHOWN_MS);
}

function onSubmit(dialog, submit) {
  const form = dialog.querySelector("form");
  const [button, refusal] = [".main", ".refusal"].map((selector) => form.querySelector(selector));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.ariaBusy === "true") return;
    button.ariaBusy = true;
    refusal.textContent = "";
    try {
      await submit(Object.fromEntries(new FormData(form)));
    } catch (error) {
      const lost = "The gateway did not answer. Look at the events to see whether it was done.";
      refusal.textContent = error instanceof Refusal ? error.message : lost;
      if (!dialog.open) say(`Not done: ${refusal.textContent}`);
    } finally {
      button.ariaBusy = false;
    }
  });
}

async function logOut() {
  await post("logout").catch(() => {}); // without its token the session is of no use anyway
  setLogin(null);
}

export function offerActions(refreshPage) {
  refresh = refreshPage;
  onSubmit(byId("login"), logIn);
  onSubmit(byId("action"), act);
  onClick("[data-acts]", (button) => openAction(JSON.parse(button.dataset.acts)));
  onClick("[data-closes]", (button) => button.closest("dialog").close());
  onClick("#account", () => (session.login ? logOut() : openLogin()));
}
