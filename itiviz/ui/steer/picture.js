// Connects the picture of a scan (the class ScanPicture, from figures/scan/) to Streamlit.
//
// A pick is drawn at once, and sent to Python with a number that grows. Streamlit can drop an event
// while it restarts the page, so the latest pick is sent again until the page reports its number.

const SEND_AFTER_MS = 60; // A held key then sends only where it ends.
const SEND_AGAIN_AFTER_MS = 2000;

class Connection {
  constructor(root) {
    this.root = root;
    this.picture = new ScanPicture(root, (index) => this.pick(index));
    this.pending = null;
  }

  pick(index) {
    this.pending = [Math.max(Date.now(), this.lastApplied + 1, (this.pending?.[0] ?? 0) + 1), index];
    this.sendAfter(SEND_AFTER_MS);
  }

  sendAfter(milliseconds) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (!this.pending || !this.root.isConnected) return;
      this.setTriggerValue("pick", this.pending);
      this.sendAfter(SEND_AGAIN_AFTER_MS);
    }, milliseconds);
  }

  receive({ content, selected, lastApplied }, setTriggerValue) {
    this.setTriggerValue = setTriggerValue;
    this.lastApplied = lastApplied;
    if (this.pending && lastApplied >= this.pending[0]) this.pending = null;
    this.picture.draw(content);
    this.picture.select(Math.min(this.pending?.[1] ?? selected, content.stops.length - 1));
  }
}

export default function ({ data: { json }, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".scan") ?? add(parentElement, "div", "scan");
  root.connection ??= new Connection(root);
  root.connection.receive(JSON.parse(json), setTriggerValue);
}
