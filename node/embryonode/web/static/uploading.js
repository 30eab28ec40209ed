// The list of files on the Upload page. A refused file stays in it, with what was typed.
(() => {
  const form = document.getElementById("upload");
  const list = document.getElementById("files");
  const drop = document.getElementById("drop");
  const chooser = document.getElementById("chooser");
  const error = document.getElementById("upload-error");
  const limits = JSON.parse(form.dataset.limits);
  const names = form.appendChild(Object.assign(document.createElement("datalist"), { id: "known-names" }));
  const files = new Map();
  let sent = [];

  function add(chosen) {
    if (files.size + chosen.length > limits.files) {
      error.textContent = `An upload may have ${limits.files} files. None of these ${chosen.length} was added.`;
      return;
    }
    const rows = [...chosen].map(rowOf);
    list.append(...rows);
    changed();
    rows[0]?.querySelector("[name=embryo]").focus();
  }

  function rowOf(file) {
    const row = document.getElementById("file-row").content.firstElementChild.cloneNode(true);
    const picture = row.querySelector("img");
    row.querySelector(".name span").textContent = file.name;
    for (const control of row.querySelectorAll("input, button")) {
      control.ariaLabel = `${(control.closest("label") ?? control).textContent}: ${file.name}`;
    }
    if (/^image\/(jpeg|png|bmp)$/.test(file.type)) picture.src = URL.createObjectURL(file);
    picture.addEventListener("error", () => picture.removeAttribute("src"));
    row.querySelector("button").addEventListener("click", () => {
      remove(row);
      document.getElementById("choose").focus();
    });
    files.set(row, file);
    return row;
  }

  function remove(row) {
    URL.revokeObjectURL(row.querySelector("img").src);
    files.delete(row);
    row.remove();
    changed();
  }

  function changed() {
    const transfer = new DataTransfer();
    for (const file of files.values()) transfer.items.add(file);
    form.elements.files.files = transfer.files;
    document.getElementById("for-files").hidden = !files.size;
    if (!files.size) form.elements.one_embryo.checked = false;
    error.textContent = "";
  }

  // A dish is photographed at one sitting, so a time is copied down. A name only when so told.
  function copyDown(input) {
    const all = [...form.querySelectorAll(`[name=${input.name}]`)];
    for (const next of all.slice(all.indexOf(input) + 1)) {
      if (next.dataset.typed) break;
      next.value = input.value;
    }
  }

  form.addEventListener("input", ({ target }) => {
    target.dataset.typed = "yes";
    const isOne = form.elements.one_embryo.checked;
    if (target.name === "taken_at" || (target.name === "embryo" && isOne)) copyDown(target);
    if (target.name === "one_embryo" && isOne) copyDown(form.querySelector("[name=embryo]"));
    if (target.name === "patient_id") names.replaceChildren();
  });
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.fill) return;
    for (const [name, value] of Object.entries(JSON.parse(target.dataset.fill))) form.elements[name].value = value;
    names.replaceChildren(...JSON.parse(target.dataset.names).map((name) => new Option(name)));
    (form.querySelector("[name=embryo]") ?? document.getElementById("choose")).focus();
  });
  document.getElementById("choose").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    add(chooser.files);
    chooser.value = "";
  });
  // Anywhere on the page, or the browser would open a file that misses the box.
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      drop.classList.toggle("over", name === "dragover");
      if (name === "drop") add(event.dataTransfer.files);
    });
  }

  form.addEventListener("htmx:beforeRequest", (event) => {
    const megabytes = [...files.values()].reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
    error.textContent = files.size ? "" : "Choose the files first.";
    if (megabytes > limits.all) error.textContent = `That is over ${limits.all} MB. Upload fewer files at a time.`;
    if (error.textContent) event.preventDefault();
    sent = [...files.keys()];
  });
  form.addEventListener("htmx:xhr:progress", ({ detail }) => {
    if (detail.total) form.querySelector("progress").value = detail.loaded / detail.total;
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    const answer = document.getElementById("taken").firstElementChild;
    if (![200, 422].includes(detail.xhr.status)) return;
    if (!answer?.dataset.problems || detail.xhr.status === 422) {
      error.textContent = `Nothing was uploaded. ${answer?.dataset.refusal ?? ""}`;
      return;
    }
    JSON.parse(answer.dataset.problems).forEach((problem, n) => {
      if (problem) sent[n].querySelector(".error").textContent = problem;
      else remove(sent[n]);
    });
    answer.querySelector("h2").focus();
    document.body.dispatchEvent(new Event("uploaded"));
  });
})();
