// Connects the quotes on a page to the dialog that shows their documents (viewer.py).
//
// The quotes and the document are plain HTML, which cannot call Python or scroll itself. So this
// invisible component watches the whole page for both.

function scrollToMark(box) {
  const mark = box.querySelector("mark");
  if (!mark) return;
  const offset = mark.getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += offset - box.clientHeight / 3;
}

function watchPage() {
  const watcher = { sendPress: null };
  document.addEventListener("click", (event) => {
    const button = event.target.closest?.("button[data-quote]");
    if (button) watcher.sendPress(button.dataset.quote);
  });

  // Each part of a document is a new element. It is scrolled once, and then left to the reader.
  const scrolled = new WeakSet();
  new MutationObserver(() => {
    const box = document.querySelector(".read-document");
    if (!box || scrolled.has(box)) return;
    scrolled.add(box);
    requestAnimationFrame(() => scrollToMark(box));
  }).observe(document.body, { childList: true, subtree: true });
  return watcher;
}

export default function ({ setTriggerValue }) {
  window.itivizQuotes ??= watchPage();
  window.itivizQuotes.sendPress = (id) => setTriggerValue("pressed", id);
}
