// Ties the views, the charts and the panel together.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId('data').textContent);
const views = {};
const charts = makeCharts(report.plan, selectStep);
const panel = new Panel(report, {
  node(side, index) {
    const leaf = views[side].tree.leaves[index];
    views[side].reveal(leaf);
    select(views[side], leaf);
  },
  setOpen: (side, group, open) => views[side].setOpen(group, open),
});

function show(content) {
  byId('panel').replaceChildren(html('div', {}, content));
  byId('panel').scrollTop = 0;
}

function markBefore(node) {
  if (node.concat_removed && node.fate !== 'folded') return 'concat';
  return node.remarks.length && node.became.length ? 'declined' : node.fate;
}

function markAfter(node) {
  const origins = node.origins.map((origin) => report.before.nodes[origin]);
  if (node.op === 'Concat' && origins.every((origin) => origin.concat_removed !== false)) {
    return report.plan ? 'concat' : 'rewritten';
  }
  if (origins.some((origin) => origin.remarks.length)) return 'declined';
  return origins.length === 1 && origins[0].fate === 'kept' ? 'kept' : 'rewritten';
}

function follow(view, indexes) {
  const leaves = indexes.map((index) => view.tree.leaves[index]);
  if (leaves.length) view.reveal(leaves[0]);
  view.highlight(leaves);
}

function select(view, item) {
  const side = view === views.before ? 'before' : 'after';
  const {node} = item;
  view.highlight([item]);
  if (side === 'before') follow(views.after, node?.became ?? []);
  else follow(views.before, node?.origins ?? []);
  for (const chart of charts) chart.highlight(node?.steps ?? []);
  if (item.port) show(panel.port(side, item.port));
  else show(node ? panel.node(side, item) : panel.group(side, item));
}

function selectStep(index) {
  const {origins} = report.plan.steps[index];
  if (views.before) {
    follow(views.before, origins);
    follow(views.after, origins.flatMap((origin) => report.before.nodes[origin].became));
  }
  for (const chart of charts) chart.highlight([index]);
  show(panel.step(index));
}

function showGraphs() {
  if (report.before.nodes.length < report.before.node_count) {
    byId('graphs').append(html('p', {},
        'This model has too many nodes to draw. The overview sums it up; ',
        'foldc inspect --explain NAME and --format json cover every node.'));
    byId('legend').remove();
    byId('search').remove();
    return;
  }
  views.before = new GraphView('Before', report.before,
      {markOf: markBefore, clusterOf: (node) => node.became[0], onSelect: select});
  views.after = new GraphView('After', report.after,
      {markOf: markAfter, clusterOf: (node) => node.steps[0], onSelect: select});
  byId('graphs').append(views.before.element, views.after.element);
  views.before.reset();
  views.after.reset();
}

function showHeader() {
  const {model, before, after} = report;
  document.title = `${model} - foldc report`;
  byId('title').textContent = model;
  byId('totals').textContent =
      `${before.node_count.toLocaleString('en')} → ${counted(after.node_count, 'node')}, ` +
      `${byteSize(before.constant_bytes)} → ${byteSize(after.constant_bytes)} of constants`;
  byId('overview').addEventListener('click', () => show(panel.overview()));
  byId('search').addEventListener('input', ({target: {value}}) => {
    show(value ? panel.search(value) : panel.overview());
  });
  byId('search').addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && event.target.value) byId('panel').querySelector('a')?.click();
  });
}

showHeader();
byId('charts').append(...charts.map((chart) => chart.element));
show(panel.overview());
showGraphs();
performance.mark('report-ready');
