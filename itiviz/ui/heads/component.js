// Connects the head explorer (the class Explorer, from figures/explorer/) to Streamlit.
//
// explorer.py mounts this component three times, and the data says which instance this is:
//   - no study:   only start downloading Plotly.
//   - layers:     pass other heads' points to the explorer. Asking for more reruns only this instance.
//   - otherwise:  draw the explorer, and send its clicks to Python.

const LAYER_REQUEST_TIMEOUT_MS = 3000;

// What the three instances share.
window.itivizExplorer ??= {};
const shared = window.itivizExplorer;
// The clicks that Python has yet to apply, each as [number, kind, value]. See clicks.py.
shared.clicks ??= [];
shared.clickCount ??= 0;

function preloadPlotly(url) {
  if (shared.preloadLink) return;
  shared.preloadLink = Object.assign(document.createElement("link"), { rel: "preload", as: "script", href: url });
  document.head.appendChild(shared.preloadLink);
}

function loadPlotly(url) {
  shared.plotlyLoaded ??= new Promise((resolve, reject) => {
    if (window.Plotly) return resolve();
    const script = Object.assign(document.createElement("script"), { src: url, onload: resolve, onerror: reject });
    // Running the script blocks the browser, so what is already there is painted first.
    requestAnimationFrame(() => setTimeout(() => document.head.append(script)));
  });
  return shared.plotlyLoaded;
}

function receiveLayers(data, setTriggerValue) {
  shared.sendLayerRequest = (layer) => setTriggerValue("layer", layer);
  shared.layerRequestedAt = 0;
  shared.latestLayers = data;
  shared.explorer?.receive(data.study, data.layers);
}

// Asks for one layer at a time. When it comes, the explorer asks for the next.
function requestLayer(layer) {
  if (!shared.sendLayerRequest) return;
  if (Date.now() <= shared.layerRequestedAt + LAYER_REQUEST_TIMEOUT_MS) return;
  shared.layerRequestedAt = Date.now();
  shared.sendLayerRequest(layer);
}

function onExplorerEvent(name, value) {
  if (name === "layer") return requestLayer(value);
  shared.clickCount += 1;
  shared.clicks = [...shared.clicks, [shared.clickCount, name, value]];
  shared.sendClicks(shared.clicks);
}

function drawExplorer(data, parentElement, setStateValue) {
  shared.sendClicks = (clicks) => setStateValue("clicks", clicks);
  shared.clicks = shared.clicks.filter(([number]) => number > data.clicksApplied);
  shared.clickCount = Math.max(shared.clickCount, data.clicksApplied);
  const root = parentElement.querySelector(".explorer") ?? parentElement.appendChild(document.createElement("div"));
  if (!root.explorer) {
    root.explorer = new Explorer(root, onExplorerEvent);
    shared.clicks = []; // Any that are left were made before the visitor last left the page.
  }
  const explorer = root.explorer;
  if (!window.Plotly) explorer.foreshadow(data);
  loadPlotly(data.plotly).then(() => {
    shared.explorer = explorer;
    explorer.update(data, shared.clicks.length > 0);
    if (shared.latestLayers) explorer.receive(shared.latestLayers.study, shared.latestLayers.layers);
  });
}

export default function ({ data: { json }, parentElement, setStateValue, setTriggerValue }) {
  const data = JSON.parse(json);
  if (!data.study) preloadPlotly(data.plotly);
  else if (data.layers) receiveLayers(data, setTriggerValue);
  else drawExplorer(data, parentElement, setStateValue);
}
