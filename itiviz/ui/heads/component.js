// Ties an Explorer to Streamlit. Layers come through a second, invisible instance of this component,
// so that fetching one reruns only that instance's fragment.

const shared = (window.itivizExplorer ??= {});

function plotly(address) {
  return (shared.plotly ??= new Promise((loaded, failed) => {
    if (window.Plotly) return loaded();
    const script = Object.assign(document.createElement("script"), { src: address, onload: loaded, onerror: failed });
    document.head.append(script);
  }));
}

export default function ({ data, parentElement, setTriggerValue }) {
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
  plotly(data.plotly).then(() => {
    const root = parentElement.querySelector(".explorer") ?? parentElement.appendChild(document.createElement("div"));
    shared.explorer = root.explorer ??= new Explorer(root, (...told) => shared.tell(...told));
    shared.explorer.update(data);
    if (shared.latest) shared.explorer.receive(shared.latest.study, shared.latest.layers);
  });
}
