"use strict";
// Every value reaches the page as the text of an element, and never as markup.

const SHOWN_LIVES = 20;
const byId = (id) => document.getElementById(id);

function element(tag, text, className) {
  const made = document.createElement(tag);
  if (text !== undefined) made.textContent = text;
  if (className) made.className = className;
  return made;
}

function filterTables() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const row of byId("tables").tBodies[0].rows) {
    const text = `${row.textContent} ${row.dataset.tags}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
    shown += row.hidden ? 0 : 1;
  }
  byId("filtered").textContent = words.join("") ? `${shown} table(s) match.` : "";
}

function versionRow(table, version, before) {
  const row = element("tr");
  const end = version.to ?? "now";
  row.append(element("td", version.from ?? "earlier"), element("td", version.deleted ? `${end}, deleted` : end));
  table.columns.forEach((_, column) => {
    const value = version.values[column];
    const text = value === undefined ? "·" : (value ?? "NULL");
    const hasChanged = before && value !== undefined && before.values[column] !== value;
    const cell = element("td", hasChanged ? undefined : text, typeof value === "string" ? "value" : "quiet");
    if (hasChanged) cell.append(element("mark", text));
    row.append(cell);
  });
  return row;
}

function drawLife(table, life) {
  const link = element("a", table.table);
  link.href = `#${encodeURIComponent(table.table)}`;
  const title = element("h3");
  title.append(link, table.key.map((name, at) => `, ${name} = ${life.key[at] ?? "NULL"}`).join(""));

  const grid = element("table");
  grid.createTHead().insertRow().append(...["From", "Until", ...table.columns].map((name) => element("th", name)));
  grid.createTBody().append(...life.versions.map((version, at) => versionRow(table, version, life.versions[at - 1])));
  const frame = element("div", undefined, "scroll");
  frame.tabIndex = 0;
  frame.append(grid);

  const whole = element("article", undefined, "life");
  whole.append(title, frame);
  return whole;
}

// A key matches by its parts, in any order. If none has just those, the keys that contain them are shown.
function searchKeys(tables) {
  const wanted = byId("key").value.trim().toLowerCase();
  const words = wanted.split(/[\s,]+/);
  const exact = [];
  const near = [];
  for (const table of wanted ? tables : []) {
    for (const life of table.lives) {
      const parts = life.key.map((part) => (part ?? "null").toLowerCase());
      if (parts.includes(wanted) || words.every((word) => parts.includes(word))) exact.push([table, life]);
      else if (words.every((word) => parts.some((part) => part.includes(word)))) near.push([table, life]);
    }
  }
  const found = exact.length ? exact : near;
  byId("lives").replaceChildren(...found.slice(0, SHOWN_LIVES).map(([table, life]) => drawLife(table, life)));

  let summary = `${found.length} key(s) ${exact.length ? "match" : "contain this"}.`;
  if (found.length > SHOWN_LIVES) summary += ` The first ${SHOWN_LIVES} are shown.`;
  if (!exact.length) {
    const room = tables.some((table) => table.is_cut) ? ", or had no room" : "";
    summary = `This key is not in this page: it has not changed of late${room}. ${found.length ? summary : ""}`;
  }
  byId("found").textContent = wanted ? summary : "";
}

byId("filter").addEventListener("input", filterTables);
if (byId("embedded")) {
  const tables = JSON.parse(byId("embedded").textContent);
  byId("key").addEventListener("input", () => searchKeys(tables));
}
