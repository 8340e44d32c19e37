// Arranges a graph's nodes as a tree of name scopes, so that only a few hundred boxes are drawn
// at a time. An item is a leaf {node, index} or a group {children, open}; both have `leaves`.

const MOST_CHILDREN = 100;  // A scope with more is cut into runs of consecutive ones.
const RUN_LENGTH = 40;
const DEEPEST_SCOPE = 12;
const BOXES_AT_START = 160;
const MOST_BOXES = 400;

function scopeOf(graph, node) {
  const own = node.name.split('/').slice(0, -1).filter(Boolean);
  if (node.parent === undefined) return own.slice(0, DEEPEST_SCOPE);
  const parent = graph.nodes[node.parent];
  const body = `${parent.op} body (${node.parent})`;
  return [...scopeOf(graph, parent), body].slice(0, DEEPEST_SCOPE);
}

// Exporters give helper nodes no scope, so each takes that of a node that reads it.
function lendScopes(leaves) {
  const readerScopes = new Map();
  for (const leaf of [...leaves].reverse()) {
    if (!leaf.node.name.includes('/') && leaf.node.parent === undefined) {
      leaf.scope = readerScopes.get(leaf.node.outputs[0]) ?? [];
    }
    for (const value of leaf.node.inputs) readerScopes.set(value, leaf.scope);
  }
}

function makeGroup(label, children) {
  const group = {label, children, open: false, leaves: children.flatMap((item) => item.leaves)};
  for (const child of children) child.parent = group;
  return group;
}

function cutIntoRuns(items) {
  if (items.length <= MOST_CHILDREN) return items;
  const runs = [];
  let first = 1;
  for (let start = 0; start < items.length; start += RUN_LENGTH) {
    const run = makeGroup('', items.slice(start, start + RUN_LENGTH));
    run.label = `nodes ${first}–${first + run.leaves.length - 1}`;
    first += run.leaves.length;
    runs.push(run);
  }
  return cutIntoRuns(runs);
}

function itemsAtDepth(leaves, depth) {
  const items = [];
  for (const [name, members] of groupBy(leaves, (leaf) => leaf.scope[depth] ?? leaf)) {
    const children = members.length > 1 ? itemsAtDepth(members, depth + 1) : members;
    items.push(children.length > 1 ? makeGroup(name, children) : children[0]);
  }
  return cutIntoRuns(items);
}

class ScopeTree {
  constructor(graph) {
    this.leaves = graph.nodes.map((node, index) => {
      const leaf = {node, index, scope: scopeOf(graph, node)};
      leaf.leaves = [leaf];
      return leaf;
    });
    lendScopes(this.leaves);
    // Constant nodes are shown as the values that they define.
    const drawn = this.leaves.filter(({node}) => node.op !== 'Constant' || node.outputs.length);
    this.root = makeGroup('', itemsAtDepth(drawn, 0));
    this.reset();
  }

  visible(group = this.root) {
    return group.children.flatMap((item) => (item.open ? this.visible(item) : [item]));
  }

  closeAll(group = this.root) {
    group.open = group === this.root;
    for (const child of group.children) if (child.children) this.closeAll(child);
  }

  // Opens whole levels while they fit, so that like scopes look alike.
  reset() {
    this.closeAll();
    for (;;) {
      const items = this.visible();
      const groups = items.filter((item) => item.children);
      const added = groups.reduce((sum, group) => sum + group.children.length - 1, 0);
      if (!groups.length || items.length + added > BOXES_AT_START) return;
      for (const group of groups) group.open = true;
    }
  }

  // Opens `group` and those around it, and closes the rest if there would be too many boxes.
  open(group) {
    const openPath = () => {
      for (let item = group; item; item = item.parent) item.open = true;
    };
    openPath();
    if (this.visible().length <= MOST_BOXES) return;
    this.closeAll();
    openPath();
  }

  // The box that stands for `item` now.
  boxOf(item) {
    let box = item;
    for (let group = item.parent; group; group = group.parent) if (!group.open) box = group;
    return box;
  }
}
