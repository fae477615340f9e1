// Each option counts the misses that choosing it would leave, given the other filters.
addEventListener("DOMContentLoaded", () => {
  const filters = [...document.querySelectorAll(".filters select")];
  const misses = [...document.querySelectorAll(".miss")];
  const fits = (miss, name, value) => !value || miss.dataset[name] === value;
  const passes = (miss, some) => some.every((filter) => fits(miss, filter.id, filter.value));

  function show() {
    for (const miss of misses) miss.hidden = !passes(miss, filters);
    for (const filter of filters) {
      const left = misses.filter((miss) => passes(miss, filters.filter((f) => f !== filter)));
      for (const option of filter.options) {
        const count = left.filter((miss) => fits(miss, filter.id, option.value)).length;
        option.textContent = `${option.dataset.name} (${count})`;
      }
    }
    const shown = misses.filter((miss) => !miss.hidden).length;
    document.getElementById("shown").textContent =
      shown ? `Showing ${shown} of the ${misses.length} on this page.`
      : misses.length ? "No miss on this page fits these filters. Set one of them back to all."
      : "No question was missed.";
  }

  addEventListener("change", show);
  // Going back to the page restores the filters without a change.
  addEventListener("pageshow", show);
});
