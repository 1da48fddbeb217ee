// Draws the Facts tab's graph. Its library is fetched only when there is one to draw.

let graphLibrary;

function loadGraphLibrary(src) {
  graphLibrary ??= new Promise((onload) => {
    // Cytoscape injects a style element, which our policy forbids, unless this id exists.
    const placeholder = Object.assign(document.createElement("meta"), {
      id: "__________cytoscape_stylesheet",
    });
    document.head.append(placeholder, Object.assign(document.createElement("script"), { src, onload }));
  });
  return graphLibrary;
}

function graphStyle(container) {
  const colour = (name) => {
    container.style.color = `var(--${name})`;
    return getComputedStyle(container).color;
  };
  const text = { "font-family": "Inter, sans-serif", "text-wrap": "ellipsis" };
  const backed = { "text-background-color": colour("page"), "text-background-opacity": 0.9, "text-background-padding": 1 };
  const size = (node) => 12 + 5 * Math.min(Math.log2(node.data("facts") + 1), 6);
  return [
    {
      selector: "node",
      style: {
        ...text, ...backed, label: "data(label)", width: size, height: size, color: colour("ink"),
        "font-size": 15, "text-max-width": 130, "text-valign": "bottom", "text-margin-y": 3,
        "background-color": colour("accent"),
      },
    },
    { selector: "node[?isFocus]", style: { "font-weight": 600, "border-width": 5, "border-color": colour("accent-wash") } },
    {
      selector: "edge",
      style: {
        ...text, ...backed, label: "data(relation)", width: 1, color: colour("muted"),
        "font-size": 12, "text-max-width": 90, "text-rotation": "autorotate", "curve-style": "straight",
        "line-color": colour("line-strong"), "target-arrow-color": colour("line-strong"),
        "target-arrow-shape": "triangle", "arrow-scale": 0.8,
      },
    },
    { selector: "edge.quiet", style: { label: "" } },
  ];
}

function drawWhole(graph, container, focus) {
  // Started from circles and not at random, so that the same facts give the same picture.
  graph.layout({ name: "concentric" }).run();
  graph.layout({
    name: "cose", animate: false, randomize: false, nodeDimensionsIncludeLabels: true, padding: 24,
    idealEdgeLength: () => 90, nodeRepulsion: () => 60000, nodeOverlap: 40, componentSpacing: 70,
  }).run();

  // The layout comes out round, and the panel is wide.
  const { w, h } = graph.nodes().boundingBox();
  const stretch = Math.min(Math.max(graph.width() / graph.height() / (w / h), 1), 2);
  graph.nodes().positions((node) => ({ x: node.position("x") * stretch, y: node.position("y") }));
  graph.fit(undefined, 24);

  // With many links, their names show only under the pointer.
  const quiet = graph.edges().length > (focus ? 48 : 24) ? graph.edges() : graph.collection();
  quiet.addClass("quiet");
  graph.on("mouseover", "node", ({ target }) => {
    target.connectedEdges().removeClass("quiet");
    container.style.cursor = "pointer";
  });
  graph.on("mouseout", "node", () => {
    quiet.addClass("quiet");
    container.style.cursor = "";
  });
}

// A phone has no room to read the whole. It gets the first entity, with its neighbours in a column.
const MOST_NEIGHBOURS = 8;
const ROW_PIXELS = 44;

function drawOneEntity(graph, container) {
  const hub = graph.nodes().first();
  const neighbours = hub.neighborhood("node").slice(0, MOST_NEIGHBOURS);
  graph.nodes().not(neighbours.union(hub)).remove();
  graph.edges().not(hub.connectedEdges()).remove();
  container.style.height = `${(neighbours.length + 1.25) * ROW_PIXELS}px`;
  // So that a swipe scrolls the page.
  graph.resize().userPanningEnabled(false).userZoomingEnabled(false).boxSelectionEnabled(false).autoungrabify(true);
  graph.viewport({ zoom: 1, pan: { x: 0, y: 0 } });

  const [left, middle] = [36, 160];
  const beside = (x) => ({
    "text-halign": "right", "text-valign": "center", "text-margin-x": 8, "text-margin-y": 0,
    "text-max-width": graph.width() - x - 36, "text-events": "yes", width: 16, height: 16,
  });
  hub.position({ x: left, y: ROW_PIXELS * 0.75 }).style({ ...beside(left), "font-weight": 600 });
  neighbours.positions((_, row) => ({ x: middle, y: (row + 1.75) * ROW_PIXELS })).style(beside(middle));
  for (const edge of graph.edges()) {
    const [end, direction] = edge.source().same(hub) ? ["target", "downward"] : ["source", "leftward"];
    edge.addClass("quiet").style({
      "curve-style": "taxi", "taxi-direction": direction, "taxi-turn": "100%", "taxi-turn-min-distance": 0,
      [`${end}-label`]: edge.data("relation"), [`${end}-text-offset`]: (middle - left) / 2 - 4,
    });
  }
}

async function drawGraph() {
  const container = document.getElementById("graph");
  if (!container) return;
  const { nodes, links, focus } = JSON.parse(document.getElementById("graph-data").textContent);
  await Promise.all([loadGraphLibrary(container.dataset.library), document.fonts.ready]);
  const elements = [
    ...nodes.map((node) => ({ data: { ...node, isFocus: node.id === focus } })),
    ...links.map((link) => ({ data: link })),
  ];
  const graph = cytoscape({ container, elements, style: graphStyle(container), maxZoom: 1.05, minZoom: 0.3 });
  if (matchMedia("(width <= 40rem)").matches) drawOneEntity(graph, container);
  else drawWhole(graph, container, focus);
  graph.on("tap", "node", ({ target }) => {
    const form = document.getElementById("entity-form");
    form.elements.entity.value = target.id();
    form.requestSubmit();
  });
  container.graph = graph;
}

document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "pane" && drawGraph());
drawGraph();
