// Bars over the plan's steps: device memory and kernel times.

const MOST_BARS = 600;  // With more steps, a bar shows the largest of its run.

class StepChart {
  constructor(title, steps, valueOf, format, onSelect) {
    this.stepsPerBar = Math.ceil(steps.length / MOST_BARS);
    const peaks = [];
    steps.forEach((step, index) => {
      const bar = Math.floor(index / this.stepsPerBar);
      if (!peaks[bar] || valueOf(step) > peaks[bar].value) peaks[bar] = {index, value: valueOf(step)};
    });
    const highest = Math.max(...peaks.map((peak) => peak.value));
    this.bars = peaks.map(({index, value}, x) => {
      const height = Math.max(100 * value / (highest || 1), 2);
      return svg('rect',
          {class: 'bar', x, y: 100 - height, width: 0.88, height, onclick: () => onSelect(index)},
          svg('title', {}, `step ${index}: ${steps[index].label}\n${format(value)}`));
    });
    this.element = html('div', {class: 'chart'},
        html('div', {}, html('b', {}, title), ` by step, at most ${format(highest)}`),
        svg('svg', {viewBox: `0 0 ${Math.max(peaks.length, 20)} 100`, preserveAspectRatio: 'none'}, this.bars));
  }

  highlight(steps) {
    const chosen = new Set(steps.map((step) => Math.floor(step / this.stepsPerBar)));
    this.bars.forEach((bar, index) => bar.classList.toggle('selected', chosen.has(index)));
  }
}

function microseconds(time) {
  return `${time.toFixed(1)} µs`;
}

function makeCharts(plan, onSelect) {
  if (!plan?.steps.length) return [];
  const charts = [
    new StepChart('Live device memory', plan.steps, (step) => step.live_bytes, byteSize, onSelect),
  ];
  if (plan.device) {
    charts.push(new StepChart(
        'Kernel time', plan.steps, (step) => step.microseconds ?? 0, microseconds, onSelect));
  }
  return charts;
}
