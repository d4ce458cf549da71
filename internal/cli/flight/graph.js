const rowHeight = 22;
// A frame with a smaller part of the width than this is drawn only after a zoom.
const smallest = 0.001;
const [graph, search, detail, matched, reset] = ["graph", "search", "detail", "matched", "reset"].map((id) => document.getElementById(id));

const path = [];
const frames = data.frames.map(([depth, name, value]) => {
  const parent = path[depth - 1];
  const start = parent ? parent.next : 0;
  if (parent) parent.next += value;
  return (path[depth] = { depth, name: data.names[name], origin: data.origins[name], value, parent, start, next: start });
});
const root = frames[0];
let zoomed = root;

function amount(value) {
  if (data.unit === "bytes") return (value / 2 ** 20).toFixed(1) + " MiB";
  return (value / 1e6).toFixed(1) + " ms";
}

const percent = (value) => ((100 * value) / root.value).toFixed(1) + "%";
const describe = (frame) => `${frame.name}: ${amount(frame.value)}, ${percent(frame.value)}`;
const matches = (frame) => search.value !== "" && frame !== root && frame.name.toLowerCase().includes(search.value.toLowerCase());

// The legend has the hue of each origin. What is not code, such as a class or a thread, is grey.
const hues = Object.fromEntries([...document.querySelectorAll("#legend span")].map((entry) => [entry.id, Number(entry.style.getPropertyValue("--hue"))]));

function colour({ name, origin }) {
  if (!origin) return "#ddd";
  const shade = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 1009, 0);
  const isJDK = origin === "java" && /^(java|javax|jdk|sun|com\.sun)\./.test(name);
  return `hsl(${hues[isJDK ? "jdk" : origin] + (shade % 14)} 80% ${68 + (shade % 9)}%)`;
}

function box(frame, left, width) {
  const element = document.createElement("button");
  element.className = "frame";
  element.classList.toggle("above", frame.depth < zoomed.depth);
  element.classList.toggle("match", matches(frame));
  element.textContent = frame.name;
  element.title = describe(frame);
  Object.assign(element.style, { top: frame.depth * rowHeight + "px", left: 100 * left + "%", width: 100 * width + "%", background: colour(frame) });
  element.onclick = () => draw(frame);
  element.onmouseenter = element.onfocus = () => (detail.textContent = element.title);
  return element;
}

function draw(focus) {
  zoomed = focus;
  const boxes = document.createDocumentFragment();
  let deepest = focus.depth;
  let found = 0;
  for (let frame = focus.parent; frame; frame = frame.parent) boxes.append(box(frame, 0, 1));
  for (const frame of frames) {
    frame.inside = frame === focus || Boolean(frame.parent?.inside);
    if (frame.inside && frame.value >= focus.value * smallest) {
      boxes.append(box(frame, (frame.start - focus.start) / focus.value, frame.value / focus.value));
      deepest = Math.max(deepest, frame.depth);
    }
    // A match below another is already counted.
    frame.counted = Boolean(frame.parent?.counted) || matches(frame);
    if (frame.counted && !frame.parent.counted) found += frame.value;
  }
  graph.replaceChildren(boxes);
  graph.style.height = (deepest + 1) * rowHeight + "px";
  matched.textContent = search.value === "" ? "" : percent(found) + " matched";
  detail.textContent = describe(focus);
  reset.disabled = focus === root;
}

if (root.value > 0) {
  search.oninput = () => draw(zoomed);
  reset.onclick = () => draw(root);
  draw(root);
} else {
  detail.textContent = "The recording has no samples.";
}
