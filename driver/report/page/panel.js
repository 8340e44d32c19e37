// What the side panel says. `go` has a function for each thing that a link can lead to.

const MOST_LISTED = 50;

function section(title, ...content) {
  return content.flat(Infinity).some(Boolean) ? [html('h3', {}, title), content] : [];
}

function listed(entries, show) {
  const rest = entries.length - MOST_LISTED;
  return [
    entries.slice(0, MOST_LISTED).map((entry) => html('p', {}, show(entry))),
    rest > 0 && html('p', {class: 'faint'}, `and ${rest} more`),
  ];
}

function remedy(text) {
  return text && [html('br'), html('code', {}, text)];
}

class Panel {
  constructor(report, go) {
    Object.assign(this, {report, go});
  }

  values(side, indexes) {
    return listed(indexes.filter((index) => index >= 0), (index) => {
      const {name, type, bytes, preview} = this.report[side].values[index];
      const size = bytes === undefined ? '' : `, ${byteSize(bytes)}`;
      return [name, ' ', html('span', {class: 'faint'}, type + size), remedy(preview)];
    });
  }

  nodes(side, indexes) {
    return listed(indexes, (index) => {
      const {op, name} = this.report[side].nodes[index];
      return [`${op} `, link(name, () => this.go.node(side, index))];
    });
  }

  overview() {
    const {before, after, blockers, passes, plan, precision, plan_problem: problem} = this.report;
    const ports = (list) => this.values('after', list.filter((port) => !port.has_default).map((port) => port.value));
    const [old, now] = [before, after].map((graph) => new Map(Object.entries(graph.operators)));
    const operators = [...new Set([...old.keys(), ...now.keys()])].sort()
        .map((op) => [op, old.get(op) ?? 0, now.get(op) ?? 0]);
    const active = passes.filter((pass) => pass.changes > 0)
        .map((pass) => [pass.name, pass.changes, `${(pass.seconds * 1e3).toFixed(2)} ms`]);
    const weights = this.report.quantized_weights.map(
        ({name, type, relative_error: error}) => [name, type, `${(100 * error).toFixed(2)}%`]);
    return [
      html('h2', {}, 'Overview'),
      section('Inputs', ports(after.inputs)),
      section('Outputs', ports(after.outputs)),
      section('What blocks further folding', listed(blockers, (blocker) => this.blocker(blocker))),
      section('OpenCL', plan && this.plan(plan), problem && html('pre', {}, problem)),
      section('Kept in fp32', precision && listed(precision.kept, (kept) => this.kept(kept))),
      section('Quantised weights', weights.length > 0 && table(['Weight', 'Stored as', 'Error'], weights)),
      section('Operators', table(['Operator', 'Before', 'After'], operators)),
      section('Passes', table(['Pass', 'Changes', 'Time'], active)),
    ];
  }

  blocker({gain, measured, reason, remedy: advice, nodes}) {
    return [
      html('b', {}, `${measured ? '' : 'about '}${counted(gain, 'node')}: `),
      nodes.length ? link(reason, () => this.go.node('before', nodes[0])) : reason,
      remedy(advice),
    ];
  }

  kept({reason, nodes, values, products}) {
    return [
      html('b', {}, `${counted(values.length, 'value')}, ${counted(products, 'product')}: `),
      nodes.length ? link(reason, () => this.go.node('before', nodes[0])) : reason,
      remedy(values.slice(0, 4).join(', ')),
    ];
  }

  plan({steps, target, device, weight_bytes: weights, scratch_bytes: scratch}) {
    const total = steps.reduce((sum, step) => sum + (step.microseconds ?? 0), 0);
    return html('p', {},
        `${counted(steps.length, 'step')} for target ${target}, ${byteSize(weights)} of weights, `,
        `${byteSize(scratch)} for activations.`,
        device && ` The kernels take ${microseconds(total)} on ${device}.`);
  }

  node(side, {node, parent}) {
    const {before, plan} = this.report;
    const stories = side === 'before' ? [node] : node.origins.map((origin) => before.nodes[origin]);
    const remarks = stories.flatMap((story) => story.remarks);
    const runs = side === 'after' || node.became.length > 0;
    return [
      html('h2', {}, node.op),
      html('p', {class: 'faint'}, node.name),
      stories.length === 1 && html('p', {id: 'story'}, stories[0].story),
      node.concat_removed && html('p', {}, 'It copies nothing when the model runs.'),
      plan && runs && !node.steps.length && html('p', {}, 'It needs no kernel.'),
      parent?.parent && html('p', {}, link(`Close ${parent.label}`, () => this.go.setOpen(side, parent, false))),
      section('Declined', listed(remarks, (remark) => [`${remark.pass}: ${remark.reason}`, remedy(remark.remedy)])),
      section('Folded into', this.values('after', node.folded_into)),
      section('Became', this.nodes('after', node.became)),
      section('Stands for', this.nodes('before', node.origins)),
      section('Inputs', this.values(side, node.inputs)),
      section('Outputs', this.values(side, node.outputs)),
      section('Attributes', listed(node.attributes, (text) => html('code', {}, text))),
      node.steps.slice(0, 8).map((step) => section(`Kernel of step ${step}`, this.kernel(step))),
    ];
  }

  group(side, group) {
    const operators = [...groupBy(group.leaves, (leaf) => leaf.node.op)];
    return [
      html('h2', {}, group.label),
      html('p', {}, link(`Open its ${counted(group.leaves.length, 'node')}`, () => this.go.setOpen(side, group, true))),
      table(['Operator', 'Nodes'], operators.map(([op, leaves]) => [op, leaves.length])),
    ];
  }

  port(side, port) {
    return [html('h2', {}, port.name), this.values(side, [port.value])];
  }

  step(index) {
    return [html('h2', {}, `Step ${index}`), this.kernel(index)];
  }

  kernel(index) {
    const {steps, sources, prelude} = this.report.plan;
    const step = steps[index];
    const source = (title, pieces) => pieces.length > 0 && html('details', {},
        html('summary', {}, title), html('pre', {}, pieces.map((piece) => sources[piece]).join('')));
    const facts = [
      step.microseconds !== undefined && microseconds(step.microseconds),
      step.kernel && `grid ${step.global_size.join('×')}`,
      `${byteSize(step.bytes_moved)} moved`,
      `${byteSize(step.live_bytes)} live`,
    ];
    return [
      html('p', {}, html('b', {}, step.label), html('br'), facts.filter(Boolean).join(', ')),
      this.nodes('before', step.origins),
      source('Source', step.sources),
      step.kernel && source('Shared definitions', prelude),
    ];
  }

  search(text) {
    const {nodes, values} = this.report.before;
    const has = (name) => name?.toLowerCase().includes(text.toLowerCase());
    const found = [...nodes.keys()].filter((index) => {
      const {name, op, outputs} = nodes[index];
      return has(name) || has(op) || outputs.some((value) => has(values[value]?.name));
    });
    return [html('h2', {}, `${counted(found.length, 'node')} found`), this.nodes('before', found)];
  }
}
