// Starting the page. That of a failed run opens at the cause.

function restyle() {
  readTheme();
  buildLegend();
  rescale();
}

buildOutcome();
restyle();
if (causes.length) {
  reveal(causes[0]);
  draw();
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);
new ResizeObserver(() => rescale()).observe(view);
