// A socket that asks for the token where one is needed, reconnects, and covers the page while it is cut off.

import { html } from "./draw.js";

const REFUSED = 4000, WRONG_TOKEN = 4001, RETRY_MS = 1000;

/** Until the next message. */
export function cover(text) {
  document.querySelector(".cover")?.remove();
  const curtain = html("div", { class: "cover", role: "alert" }, html("p", {}, text));
  document.body.append(curtain);
  return curtain;
}

/** For a page that the server has found to be without the token. */
export const tokenComplaint = () => (sessionStorage.getItem("token") ? "That token is wrong, or out of date. " : "");

/** Keeps the token for this tab, and loads the page again with it. */
export function tokenForm() {
  const field = html("input", { type: "password", "aria-label": "Token", placeholder: "Token", autocomplete: "off", required: "" });
  const form = html("form", { class: "token" }, field, html("button", {}, "Connect"));
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", field.value.trim().split("token=").at(-1));
    location.reload();
  };
  return form;
}

function askForToken() {
  const form = tokenForm();
  cover(`${tokenComplaint()}Paste the token, from the address that was printed or from the credentials folder.`).append(form);
  form.firstChild.focus();
}

/** A token in the address is taken out of it, so that it shows on no screen and goes into no bookmark. */
function takeToken() {
  const address = new URL(location);
  if (!address.searchParams.has("token")) return;
  sessionStorage.setItem("token", address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/** Calls `receive` with each message, parsed if it is JSON and a Blob otherwise. Returns a function that sends. */
export function connect(name, receive) {
  let socket;
  const open = () => {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket/${name}${location.search}`);
    socket.onopen = () => socket.send(sessionStorage.getItem("token") ?? "");
    socket.onmessage = ({ data }) => {
      document.querySelector(".cover")?.remove();
      receive(typeof data === "string" ? JSON.parse(data) : data);
    };
    socket.onclose = ({ code, reason }) => {
      if (code === WRONG_TOKEN) return askForToken();
      cover(code === REFUSED ? reason : "No connection. Trying again…");
      if (code !== REFUSED) setTimeout(open, RETRY_MS);
    };
  };
  takeToken();
  open();
  return (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
}

/**
 * A server that hangs, or a cable that is pulled, closes no socket, and what is on the page must not pass for live.
 * The function that is returned starts the wait afresh or, given false, ends it.
 */
export function silenceAlarm(patience_ms, then = () => {}) {
  let timer;
  const ring = () => {
    if (!document.querySelector(".cover")) cover("The server does not answer.");
    then();
  };
  return (waiting = true) => {
    clearTimeout(timer);
    if (waiting) timer = setTimeout(ring, patience_ms);
  };
}
