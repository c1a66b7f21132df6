// Ties an Explorer to Streamlit. Layers come through a second, invisible instance of this component,
// so that fetching one reruns only that instance's fragment. A third only fetches Plotly.

const shared = (window.itivizExplorer ??= {});

function plotly(address) {
  return (shared.plotly ??= new Promise((loaded, failed) => {
    if (window.Plotly) return loaded();
    const script = Object.assign(document.createElement("script"), { src: address, onload: loaded, onerror: failed });
    // Running it holds the browser up, so what is there is painted first.
    requestAnimationFrame(() => setTimeout(() => document.head.append(script)));
  }));
}

export default function ({ data: { json }, parentElement, setTriggerValue }) {
  const data = JSON.parse(json);
  if (!data.study) {
    shared.link ??= document.head.appendChild(Object.assign(document.createElement("link"), { rel: "preload", as: "script", href: data.plotly }));
    return;
  }
  if (data.layers) {
    shared.fetch = (layer) => setTriggerValue("layer", layer);
    shared.asked = null;
    shared.latest = data;
    shared.explorer?.receive(data.study, data.layers);
    return;
  }
  shared.tell = (what, value) => {
    if (what !== "layer") setTriggerValue(what, value);
    else if (shared.fetch && Date.now() > (shared.asked ?? 0) + 3000) {
      shared.asked = Date.now(); // One at a time. When it comes, the explorer asks for the next.
      shared.fetch(value);
    }
  };
  const root = parentElement.querySelector(".explorer") ?? parentElement.appendChild(document.createElement("div"));
  const explorer = (root.explorer ??= new Explorer(root, (...told) => shared.tell(...told)));
  if (!window.Plotly) explorer.foreshadow(data);
  plotly(data.plotly).then(() => {
    shared.explorer = explorer;
    explorer.update(data);
    if (shared.latest) explorer.receive(shared.latest.study, shared.latest.layers);
  });
}
