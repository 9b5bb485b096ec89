// Search in ids, labels, texts and kept columns. Enter selects every match.

const MAX_LISTED_MATCHES = 30;

// Returns a test of a row. A number matches only in full.
function columnMatcher(column, typed) {
  const number = Number(typed);
  if (!column.levels) {
    const stored = column.digits === 7 ? Math.fround(number) : number;
    return (row) => column.values[row] === stored;
  }
  const isMatch = column.levels.map((level) => level.toLowerCase().includes(typed));
  return (row) => column.codes[row] >= 0 && isMatch[column.codes[row]];
}

function search(text) {
  const typed = text.toLowerCase();
  const columns = present(
    texts,
    labels,
    kept.filter((column) => column !== texts),
  );
  const matchers = columns.map((column) => columnMatcher(column, typed));
  const mayBeId = data.ids || /^\d+$/.test(typed);
  const isInId = (row) => mayBeId && idOf(row).toLowerCase().includes(typed);
  const rows = rowsWhere((row) => isInId(row) || matchers.some((matches) => matches(row)));
  const exact = mayBeId ? rows.find((row) => idOf(row) === text) : undefined;
  const whereIn = (row) => columns.find((_, i) => matchers[i](row)) ?? texts;
  return { rows, exact, whereIn };
}

function matchOptions(text, close) {
  const { rows, exact, whereIn } = search(text);
  if (!rows.length) return [element("span", {}, "Nothing matches")];
  const option = (act, ...content) => {
    const onclick = (event) => {
      close();
      act(event);
    };
    return element("button", { role: "option", tabIndex: -1, onclick }, ...content);
  };
  const selectAll = ({ shiftKey }) => {
    const focus = exact ?? (rows.length === 1 ? rows[0] : null);
    select(rows, `matching “${text}”`, { adds: shiftKey, focus });
    showOnMap(rows);
  };
  const first = new Set([exact ?? rows[0], ...rows.slice(0, MAX_LISTED_MATCHES)]);
  const listed = [...first].map((row) => {
    const found = element("small", {}, whereIn(row) ? cellText(whereIn(row), row) : "");
    return option(() => focusOn(row), idOf(row), found);
  });
  const all = element("b", {}, `Select ${counted(rows.length, "match", "es")}`);
  return [option(selectAll, all), ...listed];
}

function startSearch() {
  const [box, list] = [byId("search"), byId("matches")];
  let active = 0;

  function show(isOpen) {
    list.hidden = !isOpen;
    box.ariaExpanded = isOpen;
  }

  function activate(place) {
    const options = [...list.querySelectorAll("button")];
    active = (place + options.length) % options.length || 0;
    options.forEach((option, i) => (option.ariaSelected = i === active));
    list.scrollTop = Math.max(0, (options[active]?.offsetTop ?? 0) - list.clientHeight / 2);
  }

  function open() {
    const text = box.value.trim();
    list.replaceChildren(...(text ? matchOptions(text, () => show(false)) : []));
    show(Boolean(text));
    activate(0);
  }

  box.oninput = box.onclick = open;
  box.onblur = () => show(false);
  list.onmousedown = (event) => event.preventDefault(); // The box keeps the focus.
  box.onkeydown = (event) => {
    if (event.key === "Escape") return show(false);
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (list.hidden) open();
    if (step) activate(active + step);
    else list.querySelectorAll("button")[active]?.onclick(event);
  };
}
