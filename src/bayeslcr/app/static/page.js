// Conveniences for the forms, all of which also work without them.
"use strict";

const status = document.getElementById("status");
const GONE = "bayeslcr has stopped, so this page no longer works. Start it again with: bayeslcr app";

function announce(text, isWorking = false) {
  status.textContent = text;
  status.hidden = !text;
  status.classList.toggle("working", isWorking);
}

// Each entry goes to the server as it is made, so that a reload loses nothing.
for (const form of document.querySelectorAll("form[data-keep]")) {
  let timer = 0;
  const keep = () => {
    clearTimeout(timer);
    timer = 0;
    const body = new URLSearchParams(new FormData(form));
    const keepalive = body.toString().length < 60000; // Browsers refuse it for more than 64 kB.
    fetch(location.pathname, { method: "POST", body, keepalive }).catch(() => announce(GONE));
  };
  form.addEventListener("change", keep);
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(keep, 300);
  });
  form.addEventListener("submit", () => {
    clearTimeout(timer);
    timer = 0;
  });
  addEventListener("pagehide", () => timer && keep());
}

addEventListener("submit", () => setTimeout(() => announce("Working…", true), 700));
addEventListener("pageshow", (event) => event.persisted && location.reload());

const upload = document.getElementById("upload");
if (upload) {
  const input = upload.elements.file;
  const send = () => {
    if (input.files[0].size > Number(upload.dataset.limit)) {
      announce(upload.dataset.tooLarge);
      upload.reset();
    } else {
      upload.requestSubmit();
    }
  };
  input.addEventListener("change", () => input.files.length && send());
  addEventListener("dragover", (event) => {
    event.preventDefault();
    upload.classList.add("over");
  });
  addEventListener("dragleave", () => upload.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    upload.classList.remove("over");
    if (event.dataTransfer.files.length !== 1) return announce("Drop one file at a time.");
    input.files = event.dataTransfer.files;
    send();
  });
}

const tools = document.getElementById("tools");
if (tools) {
  const rows = [...document.querySelectorAll(".columns tbody tr")];
  const find = document.getElementById("find");
  tools.hidden = false;
  find.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  find.addEventListener("input", () => {
    const wanted = find.value.toLowerCase();
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  });
  // A button, and not the list itself, makes the change: the arrow keys pass through every value.
  for (const button of tools.querySelectorAll("[data-set]")) {
    button.addEventListener("click", () => {
      const value = document.getElementById(`all-${button.dataset.set}`).value;
      for (const row of rows.filter((row) => !row.hidden)) {
        const select = row.querySelector(`[name^="${button.dataset.set}:"]`);
        const isOffered = [...select.options].some((option) => option.value === value);
        if (isOffered && select.offsetParent) select.value = value;
      }
      button.form.dispatchEvent(new Event("change"));
    });
  }
}

async function follow(bar) {
  const stage = document.getElementById("stage");
  for (;;) {
    const news = await (await fetch(bar.dataset.source)).json();
    if (news.ended) return location.reload();
    if (stage.textContent !== news.stage) stage.textContent = news.stage;
    if (news.fraction) bar.value = news.fraction;
    else bar.removeAttribute("value");
  }
}

const bar = document.getElementById("progress");
if (bar) follow(bar).catch(() => setTimeout(() => announce(GONE), 1000));

// The report is as tall as its content, so that the page has one scroll bar.
const report = document.getElementById("report");
if (report) {
  const fit = () => {
    const content = report.contentDocument.querySelector("main");
    const resize = () => (report.style.height = `${content.offsetHeight + 4}px`);
    if (content) new ResizeObserver(resize).observe(content);
  };
  report.addEventListener("load", fit);
  fit();
}
