// Follows links through the report as a reader would, and writes down what is on the screen.

const frame = document.querySelector("iframe");

function say(line) {
  document.querySelector("pre").append(`${line}\n`);
}

function visible(selector) {
  const all = [...frame.contentDocument.querySelectorAll(selector)];
  return all.filter((element) => element.checkVisibility());
}

function follow(selector) {
  const [link] = visible(selector);
  link.focus();
  if (frame.contentDocument.activeElement !== link) throw new Error(`cannot focus ${selector}`);
  link.click();
}

function sayTitles() {
  for (const title of visible("h1")) say(title.textContent);
}

function read() {
  sayTitles();
  follow('.grid a[href="#x-go-java-stdio"]');
  sayTitles();
  follow('.finding a[href^="#x-rust-java-stdio"]');
  sayTitles();
  follow('[id$=":prompt.1"] .place');
  const [mark] = visible(".offending:target mark");
  const { top, bottom } = mark.getBoundingClientRect();
  const view = top >= 0 && bottom <= frame.contentWindow.innerHeight ? "in view" : "out of view";
  const [sender] = mark.closest("li").classList;
  say(`${mark.textContent} is marked, ${view}, in a frame of the ${sender}`);
  follow("nav a");
  sayTitles();
}

window.addEventListener("error", (event) => say(event.message));
frame.addEventListener("load", read, { once: true });
frame.src = "report.html";
