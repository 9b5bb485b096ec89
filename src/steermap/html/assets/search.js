// Search in ids, labels, texts and kept columns, or in one of them. Enter selects the matches.

const MAX_LISTED_MATCHES = 30;
const [NO_MATCH, IN_WORD, WHOLE] = [0, 1, 2];
const ID_FIELD = { name: "id" };
const searchedFields = [...new Set(present(ID_FIELD, texts, labels, kept))];

// Returns a function from a text to how well it matches.
function textMatcher(typed) {
  const wanted = typed.toLowerCase();
  const literal = wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const asWord = new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "u");
  return (text) => {
    const lower = text.toLowerCase();
    return lower.includes(wanted) ? (asWord.test(lower) ? WHOLE : IN_WORD) : NO_MATCH;
  };
}

// The same from a row. A number matches only in full.
function fieldMatcher(field, typed) {
  const matches = textMatcher(typed);
  if (field === ID_FIELD) {
    return data.ids || /^\d+$/.test(typed) ? (row) => matches(idOf(row)) : () => NO_MATCH;
  }
  if (!field.levels) {
    const stored = field.digits === 7 ? Math.fround(Number(typed)) : Number(typed);
    return (row) => (field.values[row] === stored ? WHOLE : NO_MATCH);
  }
  const ofLevel = field.levels.map(matches);
  return (row) => ofLevel[field.codes[row]] ?? NO_MATCH;
}

function search(text) {
  const chosen = searchedFields[byId("search-field").selectedIndex - 1];
  const fields = chosen ? [chosen] : searchedFields;
  const [matchers, grades] = [
    fields.map((field) => fieldMatcher(field, text)),
    new Uint8Array(nRows),
  ];
  for (const matches of matchers) {
    for (let row = 0; row < nRows; row++) grades[row] = Math.max(grades[row], matches(row));
  }
  const any = rowsWhere((row) => grades[row], passingRows());
  const whole = rowsWhere((row) => grades[row] === WHOLE, any);
  const exact = fields.includes(ID_FIELD) ? whole.find((row) => idOf(row) === text) : undefined;
  const whereIn = (row) =>
    fields.find((field, i) => field !== ID_FIELD && matchers[i](row) === grades[row]) ?? texts;
  return { whole, any, exact, whereIn };
}

// Whole words come first, so that "male" does not select the females.
function matchOptions(text, close) {
  const { whole, any, exact, whereIn } = search(text);
  if (!any.length) return [element("span", {}, "Nothing matches")];
  const option = (act, ...content) => {
    const onclick = (event) => {
      close();
      act(event);
    };
    return element("button", { role: "option", tabIndex: -1, onclick }, ...content);
  };
  const selecting = (rows, ending) => {
    const act = ({ shiftKey }) => {
      const focus = exact ?? (rows.length === 1 ? rows[0] : null);
      select(rows, `matching “${text}”`, { adds: shiftKey, focus });
      showOnMap(rows);
    };
    return option(act, element("b", {}, `Select ${counted(rows.length, "match", "es")}${ending}`));
  };
  const listed = [whole, any].flatMap((rows) => [...rows.slice(0, MAX_LISTED_MATCHES)]);
  const first = [...new Set([exact ?? listed[0], ...listed])].slice(0, MAX_LISTED_MATCHES);
  return present(
    whole.length && selecting(whole, ""),
    any.length > whole.length && selecting(any, ", also within words"),
    first.map((row) => {
      const found = element("small", {}, whereIn(row) ? cellText(whereIn(row), row) : "");
      return option(() => focusOn(row), idOf(row), found);
    }),
  );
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

  byId("search-field").append(...searchedFields.map(({ name }) => new Option(`in ${name}`)));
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
