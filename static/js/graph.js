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

async function drawGraph() {
  const container = document.getElementById("graph");
  if (!container) return;
  const { nodes, links, focus } = JSON.parse(document.getElementById("graph-data").textContent);
  await Promise.all([loadGraphLibrary(container.dataset.library), document.fonts.ready]);
  const graph = cytoscape({
    container,
    style: graphStyle(container),
    maxZoom: 1.05,
    minZoom: 0.3,
    elements: [
      ...nodes.map((node) => ({ data: { ...node, isFocus: node.id === focus } })),
      ...links.map((link) => ({ data: link })),
    ],
  });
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
  const quiet = links.length > (focus ? 48 : 24) ? graph.edges() : graph.collection();
  quiet.addClass("quiet");
  graph.on("mouseover", "node", ({ target }) => {
    target.connectedEdges().removeClass("quiet");
    container.style.cursor = "pointer";
  });
  graph.on("mouseout", "node", () => {
    quiet.addClass("quiet");
    container.style.cursor = "";
  });
  graph.on("tap", "node", ({ target }) => {
    const form = document.getElementById("entity-form");
    form.elements.entity.value = target.id();
    form.requestSubmit();
  });
  container.graph = graph;
}

document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "pane" && drawGraph());
drawGraph();
