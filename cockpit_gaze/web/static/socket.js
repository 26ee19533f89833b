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

function askForToken(then) {
  const field = html("input", { type: "password", "aria-label": "Token", required: "" });
  const form = html("form", {}, field, html("button", {}, "Connect"));
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", field.value.trim());
    then();
  };
  const wrong = sessionStorage.getItem("token") ? "That token is wrong. " : "";
  cover(`${wrong}Paste the token from the server's credentials folder.`).append(form);
  field.focus();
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
      if (code === WRONG_TOKEN) return askForToken(open);
      cover(code === REFUSED ? reason : "No connection. Trying again…");
      if (code !== REFUSED) setTimeout(open, RETRY_MS);
    };
  };
  open();
  return (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
}
