// Builds the page from nodes. Nothing is ever parsed as HTML, so documents, names and answers stay text.

export const $ = (selector, within = document) => within.querySelector(selector);

export function h(description, properties = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

const present = (children) => children.flat(Infinity).filter(Boolean);

export const fileName = (name) => name.split(/[/\\]/).filter(Boolean).at(-1) ?? name;

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const notice = (text) => h("p.notice", { role: "alert" }, text);

export const placeOf = (found) => [found.headings?.at(-1), found.place].filter(Boolean).join(" · ");

// Resolves to the form's fields, or to null if the dialog is dismissed.
export function confirmed(dialog) {
  const form = $("form", dialog);
  form.reset();
  dialog.showModal();
  return new Promise((resolve) => {
    $("button[type=button]", form).onclick = () => dialog.close();
    dialog.onclose = () => dialog.open || resolve(null);
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(new FormData(form));
      dialog.close();
    };
  });
}
