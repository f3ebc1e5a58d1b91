// One machine: its points, and all about the chosen one.

import { actionButton, isReadOnly } from "./actions.js";
import { linkTo, showChoices, view } from "./address.js";
import { alarmRows, EVENTS_EVERY_MS, listLength, note, older } from "./alarms.js";
import { byId, element, fill, muted } from "./elements.js";
import { apiLink, Panel } from "./requests.js";
import { gapList, showSpectra } from "./spectra.js";
import { explainer, titleOf } from "./terms.js";
import { datesOf, showTrends } from "./trends.js";
import * as words from "./words.js";

const FORECAST_EVERY_MS = 15_000; // a year of history takes the gateway about a second
const ALARMS_AT_FIRST = 10;
const EVENTS_AT_FIRST = 10;
const SEVERITIES = ["warning", "alarm", "danger"];
const DAY_MS = 86_400_000;

// What is shown where the address does not say. It is chosen once, so that no chart changes unasked.
let usual = {};

const latest = new Panel(byId("latest"), "machine", (detail, part) => {
  fill(part, detail.readings.length > 0 && [muted(`Taken ${words.exactly(detail.snapshot.time)}${speedOf(detail)}.`), readingsTable(detail)]);
});

const forecast = new Panel(byId("forecast"), "forecast", ({ text, forecast: found }, part) => {
  const dates = found?.dates ?? found?.seconds?.map((seconds) => Date.now() + 1000 * seconds);
  const date = (name, index) => element("div", {}, element("dt", {}, name), element("dd", {}, (found.seconds?.[1] > (2 * DAY_MS) / 1000 ? words.dayOf : words.when)(dates[index])));
  fill(
    part,
    element("p", { id: "outlook" }, text || "There is no forecast for a machine that is in danger, at rest, unheard or without a baseline."),
    dates && element("dl", { class: "dates" }, ["Danger, if early", "Likely", "If late"].map(date)),
  );
});

const past = new Panel(byId("past"), "alarms", (answer, list) => {
  const [rows, length] = [alarmRows(answer, false), listLength("past", ALARMS_AT_FIRST)];
  const isFull = Math.max(answer.events.length, answer.sequels.length) >= length;
  fill(list, rows, !rows.length && note("None has been recorded."), older("past", length, isFull));
});

const events = new Panel(byId("events"), "events", ({ events: found }, list) => {
  const row = (event) =>
    element(
      "li",
      { "data-key": event.id },
      element("time", { class: "muted" }, words.timeOf(event)),
      element("p", {}, element("b", {}, event.summary), event.evidence && ` ${event.evidence}`),
    );
  const length = listLength("events", EVENTS_AT_FIRST);
  const rows = found.filter(({ kind }) => kind !== "dated").reverse().map(row);
  fill(list, rows, !rows.length && note("None has been recorded."), older("events", length, found.length >= length));
});

export function showMachine({ nowMs, live }, machine, card, chosen, look) {
  const name = card.machine;
  if (usual.name !== name) usual = { name };
  const { episode, watch_lost: lost } = card;
  const basis = [card.severity, card.state, card.unmeasured, episode?.alarm_id, episode?.status, lost?.id].join();
  // Without a connection nothing is asked for again, but another point's answers must still go.
  const held = !live;
  latest.want({ name }, { basis: `${basis} ${card.time_ms}`, look: linkTo(chosen), held });
  forecast.want({ name, basis: live ? basis : usual.basis }, { everyMs: FORECAST_EVERY_MS, held });
  if (live) usual.basis = basis;
  past.want({ name }, { last: listLength("past", ALARMS_AT_FIRST), basis, everyMs: EVENTS_EVERY_MS, look: linkTo(chosen), held });
  events.want({ name }, { last: listLength("events", EVENTS_AT_FIRST), basis, everyMs: EVENTS_EVERY_MS, held });

  const detail = latest.answer;
  if (detail) {
    usual.indicator ??= (words.isRaised(card) && (detail.snapshot?.indicator ?? (episode && detail.last_alarm?.indicator))) || "level";
    usual.span ??= !card.is_folder && nowMs - card.time_ms < DAY_MS ? "week" : "all";
  }
  const [dates, span] = datesOf(chosen, usual.span);
  const shown = { ...chosen, span, indicator: chosen.indicator ?? usual.indicator };
  showHead(machine, card, chosen);
  showSummary(card, machine.points.filter((point) => point !== card), detail, nowMs);

  const stored = [...(past.answer?.events ?? []), ...(past.answer?.sequels ?? [])].filter((event) => event.second_opinion?.waveform);
  const newest = stored.sort((a, b) => Date.parse(a.time) - Date.parse(b.time)).at(-1);
  const waveform = chosen.waveform ?? newest?.id;
  showSpectra(name, waveform, stored.find(({ id }) => id === waveform), look);
  showTrends(detail ?? { machine: name }, dates, shown, { basis: `${basis} ${newest?.id} ${card.is_folder && card.time_ms}`, look, held: held || !detail });
  showChoices(byId("machine"), shown);

  const download = (show, text) => element("a", { class: "button", href: apiLink("rows.csv", { name, show, ...dates }), download: "" }, text);
  const tables = [["snapshots", "Snapshots"], ["events", "Events"], detail?.frame && ["frames", "Labels"]].filter(Boolean);
  fill(byId("downloads"), tables.map(([show, text]) => download(show, `${text} as CSV`)), element("span", { class: "muted" }, "Of the dates of the trends."));
  const facts = detail ? [detail.sensor && `Node ${detail.node_id}`, detail.port, detail.sensor, detail.settings, ...folderFacts(detail)] : [];
  byId("node").textContent = facts.filter(Boolean).join(" · ");
}

function showHead(machine, card, { span, from, to }) {
  const { name, lead, points } = machine;
  const isOneOfSeveral = points.length > 1;
  byId("name").textContent = name;
  byId("whole").textContent = isOneOfSeveral && words.isRaised(lead) ? words.wholeVerdict(machine) : "";
  const tab = (point) =>
    element(
      "a",
      { href: linkTo({ machine: point.machine, span, from, to }), "data-key": point.machine, "aria-current": point === card ? "page" : null },
      words.pointName(point),
      words.badges(point),
    );
  const inOrder = points.toSorted((a, b) => words.inNaturalOrder(a.machine, b.machine));
  fill(byId("points"), isOneOfSeveral && inOrder.map(tab));
}

// A node's button acknowledges too, but puts no name to it.
const needsName = ({ episode }) => episode && !episode.known && !episode.acknowledged?.by;
const isUnknown = ({ episode }) => episode && !episode.known;

function showSummary(card, others, detail, nowMs) {
  const { episode } = card;
  const signed = episode?.known ?? episode?.acknowledged;
  const standing = words.standing(card);
  byId("summary").className = `card ${words.toneOf(card)}`;
  const why = words.why(card, words.verdict(card));
  fill(
    byId("summary"),
    element("div", { class: "heading" }, element("h2", {}, card.part_of ? words.pointName(card) : "Now"), words.badges(card, true)),
    element(
      "div",
      {},
      element("p", { class: "verdict" }, words.verdict(card)),
      standing && element("p", { class: "muted standing" }, standing, signed?.note && [": ", element("q", {}, signed.note)]),
    ),
    words.figures(card, true),
    why && element("p", { class: "why" }, why),
    words.foot(card, nowMs),
    element(
      "div",
      { class: "tools", "data-key": "actions" },
      needsName(card) && actionButton("acknowledge", card, { isMain: true, others: others.filter(needsName) }),
      isUnknown(card) && actionButton("mark_known", card, { others: others.filter(isUnknown) }),
      actionButton("record_repair", card, { others }),
      card.is_folder && card.episode && actionButton("withdraw_alarm", card),
      actionButton("take_waveform", card, { channels: detail?.channels }),
      isReadOnly() && muted("This page is read-only. To act from it, add a login with ", element("code", {}, "rotorwatch login add NAME"), "."),
    ),
  );
  const steps = detail?.advice.length > 0 && [element("h3", {}, "What to do"), element("ol", {}, detail.advice.map((step) => element("li", {}, step)))];
  fill(byId("advice"), steps && element("div", {}, steps), detail && gapList(detail.not_assessed));
}

const folderFacts = ({ folder }) =>
  folder ? [words.counted(folder.recordings, "recording"), folder.last_file && `the last is ${folder.last_file}`, ...folder.notes] : [];
const speedOf = ({ snapshot }) => (snapshot.rpm ? `, at ${Math.round(snapshot.rpm).toLocaleString()} rpm` : "");

function readingsTable({ readings }) {
  // The limit that a value has passed is marked, and its column names the severity.
  const cell = (severity) => (limit, index) =>
    SEVERITIES[index] === severity
      ? element("td", { class: "number" }, element("span", { class: `state ${severity}` }, limit ? words.number(limit) : "yes"))
      : element("td", { class: "number muted" }, words.number(limit || null));
  const row = ({ indicator, channel, severity, value, limits, unit }) =>
    element(
      "tr",
      { "data-key": indicator, class: severity },
      element("td", {}, element("a", { href: linkTo({ ...view(), indicator }), "data-shows": "trends" }, titleOf(indicator)), explainer(indicator)),
      element("td", {}, channel),
      element(
        "td",
        { class: "number" },
        words.number(value),
        element("small", { class: "muted" }, ` ${unit?.split(" ")[0] ?? ""}`),
      ),
      limits.map(cell(severity)),
    );
  const head = ["Indicator", "Axis", "Value", "Warning", "Alarm", "Danger"].map((name, index) => element("th", { class: index > 1 ? "number" : null }, name));
  const table = element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, readings.map(row)));
  return element("div", { class: "scroll" }, table);
}
