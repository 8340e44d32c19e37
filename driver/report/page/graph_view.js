// Draws one graph, with pan and zoom.

const BOX_HEIGHT = 36;
const LONGEST_LABEL = 26;
const MOST_PORTS = 24;
const MOST_EDGES_OF_A_BOX = 12;  // Edges that span many boxes make the layout slow and unreadable.
const MARKS = ['kept', 'declined', 'rewritten', 'concat', 'removed', 'folded'];

function shortened(text) {
  return text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text;
}

function curve(points) {
  const [first, ...rest] = points;
  const bends = rest.slice(0, -1).map((point, i) => {
    const next = rest[i + 1];
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  return `M${first.x},${first.y}${bends.join('')}L${rest.at(-1).x},${rest.at(-1).y}`;
}

class GraphView {
  // `markOf(node)` is one of MARKS; nodes of equal `clusterOf(node)` are framed together.
  constructor(name, graph, {markOf, clusterOf, onSelect}) {
    Object.assign(this, {name, graph, markOf, clusterOf, onSelect});
    this.tree = new ScopeTree(graph);
    this.camera = {x: 0, y: 0, scale: 1};
    this.scene = svg('g');
    const arrow = svg('marker',
        {id: 'arrow', viewBox: '0 0 6 6', refX: 5, refY: 3, markerWidth: 6, markerHeight: 6, orient: 'auto'},
        svg('path', {d: 'M0,0L6,3L0,6z', fill: '#a1a1aa'}));
    this.canvas = svg('svg', {}, arrow, this.scene);
    const button = (text, onclick) => html('button', {onclick}, text);
    this.element = html('div', {class: 'view', id: name.toLowerCase()},
        html('div', {class: 'bar'},
            html('b', {}, `${name}: ${counted(graph.node_count, 'node')}`),
            button('+', () => this.zoom(1.3)),
            button('−', () => this.zoom(1 / 1.3)),
            button('Fit', () => this.fit()),
            button('Reset', () => this.reset())),
        this.canvas);
    this.listenToPointer();
  }

  listenToPointer() {
    this.canvas.addEventListener('pointermove', (event) => {
      if (event.buttons !== 1) return;
      this.moveCamera({x: this.camera.x + event.movementX, y: this.camera.y + event.movementY});
    });
    this.canvas.addEventListener('wheel', (event) => {
      event.preventDefault();
      const {left, top} = this.canvas.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
    }, {passive: false});
  }

  moveCamera(change) {
    const {x, y, scale} = Object.assign(this.camera, change);
    this.scene.setAttribute('transform', `translate(${x},${y}) scale(${scale})`);
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = Math.min(Math.max(this.camera.scale * factor, 0.02), 4);
    const ratio = scale / this.camera.scale;
    this.moveCamera({scale, x: x - (x - this.camera.x) * ratio, y: y - (y - this.camera.y) * ratio});
  }

  lookAt(x, y, scale) {
    const {clientWidth, clientHeight} = this.canvas;
    this.moveCamera({scale, x: clientWidth / 2 - x * scale, y: clientHeight / 2 - y * scale});
  }

  fit() {
    const {x, y, width, height} = this.scene.getBBox();
    const {clientWidth, clientHeight} = this.canvas;
    const scale = Math.min(clientWidth / (width + 30), clientHeight / (height + 30), 1);
    this.lookAt(x + width / 2, y + height / 2, scale);
  }

  // Shows everything if that stays legible, else the top.
  reset() {
    this.tree.reset();
    this.draw();
    this.fit();
    const legible = 0.8;
    if (this.camera.scale >= legible) return;
    const [first] = this.boxes.values();
    this.lookAt(first.x, first.y + (this.canvas.clientHeight / 2 - 40) / legible, legible);
  }

  describe(item) {
    if (item.port) return [item.port.name, this.graph.values[item.port.value].type];
    if (item.children) return [item.label, counted(item.leaves.length, 'node')];
    return [item.node.op, item.node.name];
  }

  makeBoxes() {
    const ports = (list) => list.filter((port) => !port.has_default).slice(0, MOST_PORTS)
        .map((port) => ({port, leaves: []}));
    this.inputs = ports(this.graph.inputs);
    this.outputs = ports(this.graph.outputs);
    const items = [...this.inputs, ...this.tree.visible(), ...this.outputs];
    return new Map(items.map((item, i) => {
      const lines = this.describe(item).map(shortened);
      const width = Math.max(lines[0].length * 7.6, lines[1].length * 5.8, 50) + 16;
      return [item, {v: `n${i}`, item, lines, width, height: BOX_HEIGHT}];
    }));
  }

  makeEdges() {
    const producers = new Map(this.inputs.map((item) => [item.port.value, this.boxes.get(item)]));
    for (const [item, box] of this.boxes) {
      for (const {node} of item.leaves) for (const value of node.outputs) producers.set(value, box);
    }
    producers.delete(-1);
    const readers = new Map();
    const connect = (value, box) => {
      const from = producers.get(value);
      if (from && from !== box) readers.set(from, (readers.get(from) ?? new Set()).add(box));
    };
    for (const [item, box] of this.boxes) {
      for (const {node} of item.leaves) {
        for (const value of [...node.inputs, ...node.subgraph_outputs]) connect(value, box);
      }
    }
    for (const item of this.outputs) connect(item.port.value, this.boxes.get(item));
    return [...readers].flatMap(([from, boxes]) => [...boxes].map((to, i) =>
      ({v: from.v, w: to.v, from, to, routed: i < MOST_EDGES_OF_A_BOX})));
  }

  makeClusters() {
    const singles = [...this.boxes.values()].filter((box) => box.item.node);
    return [...groupBy(singles, (box) => this.clusterOf(box.item.node))]
        .filter(([key, members]) => key !== undefined && members.length > 1)
        .map(([key, members]) => {
          for (const box of members) box.parent = `c${key}`;
          return {v: `c${key}`, members};
        });
  }

  draw() {
    this.boxes = this.makeBoxes();
    const edges = this.makeEdges();
    const clusters = this.makeClusters();
    const boxes = [...this.boxes.values()];
    if (boxes.length) {
      window.layOutGraph([...clusters, ...boxes], edges.filter((edge) => edge.routed),
          {nodesep: 18, ranksep: clusters.length ? 12 : 24, edgesep: 10}, {});
    }
    this.scene.replaceChildren(
        ...clusters.map((cluster) => this.drawCluster(cluster)),
        ...edges.map(({points, from, to}) => svg('path', {class: 'edge', d: curve(points ?? [from, to])})),
        ...boxes.map((box) => (box.element = this.drawBox(box))));
  }

  // The layout's own frame for a cluster is often far wider than its boxes.
  drawCluster({members}) {
    const margin = 6;
    const edges = (centre, size) => [
      Math.min(...members.map((box) => box[centre] - box[size] / 2)) - margin,
      Math.max(...members.map((box) => box[centre] + box[size] / 2)) + margin,
    ];
    const [[x, right], [y, bottom]] = [edges('x', 'width'), edges('y', 'height')];
    return svg('rect', {
      class: 'cluster fused', x, y, width: right - x, height: bottom - y, rx: 8,
      onclick: () => this.onSelect(this, members[0].item),
    });
  }

  drawBox({item, lines, x, y, width, height}) {
    const marks = groupBy(item.leaves, (leaf) => this.markOf(leaf.node));
    const mark = item.port ? 'port' : marks.size === 1 ? [...marks.keys()][0] : 'kept';
    let left = 4;
    const shares = marks.size < 2 ? [] : MARKS.filter((name) => marks.has(name)).map((name) => {
      const share = (width - 8) * marks.get(name).length / item.leaves.length;
      left += share;
      return svg('rect', {class: `share ${name}`, x: left - share, y: height - 6, width: share, height: 4});
    });
    return svg('g', {
      class: `box ${mark} ${item.children ? 'group' : ''}`,
      transform: `translate(${x - width / 2},${y - height / 2})`,
      onclick: () => this.onSelect(this, item),
      ondblclick: () => item.children && this.setOpen(item, true),
    },
    svg('title', {}, this.describe(item).join('\n')),
    svg('rect', {class: 'frame', width, height, rx: item.port ? 18 : 5}),
    svg('text', {x: width / 2, y: 15}, lines[0]),
    svg('text', {x: width / 2, y: 27}, lines[1]),
    shares);
  }

  setOpen(group, open) {
    if (open) this.tree.open(group);
    else group.open = false;
    this.draw();
    this.centre(group.leaves[0]);
  }

  centre(item) {
    const box = this.boxes.get(this.tree.boxOf(item));
    if (box) this.lookAt(box.x, box.y, Math.max(this.camera.scale, 0.8));
  }

  reveal(leaf) {
    if (leaf.parent && !this.boxes.has(leaf)) this.setOpen(leaf.parent, true);
    this.centre(leaf);
  }

  highlight(items) {
    const chosen = new Set(items.map((item) => this.tree.boxOf(item)));
    for (const [item, box] of this.boxes) box.element.classList.toggle('selected', chosen.has(item));
  }
}
