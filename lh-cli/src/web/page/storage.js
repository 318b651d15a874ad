// What the browser remembers. A saved report may be opened where storage is denied.

function access(area, key, value) {
  try {
    const storage = window[area];
    if (value === "") storage.removeItem(key);
    else if (value !== undefined) storage.setItem(key, value);
    return storage.getItem(key);
  } catch {
    return null;
  }
}

// Reads a choice that all tabs share or, with `value`, sets it.
export function preference(key, value) {
  return access("localStorage", key, value);
}

// Keeps what is typed into `control` through a reload, Back and a change of language.
export function withDraft(key, control) {
  const property = control.type === "checkbox" ? "checked" : "value";
  const draft = access("sessionStorage", `draft:${key}`);
  if (draft !== null) control[property] = draft;
  control.addEventListener("input", () => {
    access("sessionStorage", `draft:${key}`, String(control[property] || ""));
  });
  return control;
}

// Sets a control's text as if it were typed, so that its draft follows.
export function type(control, text) {
  if (control.type === "checkbox") control.checked = Boolean(text);
  else control.value = text;
  control.dispatchEvent(new Event("input"));
}
