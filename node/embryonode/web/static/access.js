// Keeps the session alive while a person is working, and locks the page when it ends.
(() => {
  const ASK_EVERY_MS = 30_000;
  const TELL_EVERY_MS = 20_000;
  const AS_JSON = { Accept: "application/json" };
  const token = document.querySelector("meta[name=csrf-token]");
  const lock = document.getElementById("lock-template").content.firstElementChild.cloneNode(true);
  const form = lock.querySelector("form");
  let endsAt = Infinity;
  let toldAt = Date.now();
  let locked = false;
  let timer;

  function setLocked(now) {
    if (now === locked) return;
    locked = now;
    if (locked) {
      document.body.append(lock);
      lock.showModal();
    }
    document.body.classList.toggle("locked", locked);
    if (!locked) {
      lock.close();
      lock.remove();
    }
  }

  async function check(method = "GET") {
    try {
      const headers = { ...AS_JSON, "X-CSRF-Token": token.content };
      const signal = AbortSignal.timeout(10_000);
      const response = await fetch("/session", { method, headers, signal });
      if (response.status === 403 && method === "POST") return check(); // Another tab logged in.
      if (response.status === 401) endsAt = 0;
      if (response.ok) adopt(await response.json());
    } catch {
      // The node cannot be reached. The page still locks when its time is up.
    }
    const left = endsAt - Date.now();
    setLocked(left <= 0);
    clearTimeout(timer);
    timer = setTimeout(check, left > 0 ? Math.min(left + 100, ASK_EVERY_MS) : ASK_EVERY_MS);
  }

  function adopt(session) {
    // What one person typed must never be sent in another's name.
    if (session.name !== lock.dataset.name) {
      endsAt = 0;
      return;
    }
    endsAt = Date.now() + session.seconds * 1000;
    token.content = session.csrf;
    for (const field of document.querySelectorAll("input[name=csrf_token]")) field.value = session.csrf;
  }

  function noteActivity() {
    if (locked || Date.now() - toldAt < TELL_EVERY_MS) return;
    toldAt = Date.now();
    check("POST");
  }

  async function logIn() {
    const problem = form.querySelector(".error");
    const body = new URLSearchParams(new FormData(form));
    form.reset();
    try {
      const response = await fetch(form.action, { method: "POST", headers: AS_JSON, body });
      problem.textContent = response.ok ? "" : (await response.json()).detail;
    } catch {
      problem.textContent = "The node cannot be reached.";
    }
    check();
  }

  function holdBack(event) {
    // After a laptop has slept, a form can be sent before any timer has run.
    if (event.target !== form && Date.now() < endsAt) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.target === form) logIn();
    else check();
  }

  for (const name of ["keydown", "pointerdown", "input", "wheel"]) {
    addEventListener(name, noteActivity, { capture: true, passive: true });
  }
  addEventListener("submit", holdBack, { capture: true });
  addEventListener("focus", () => check());
  addEventListener("pageshow", () => check());
  document.addEventListener("visibilitychange", () => document.hidden || check());
  document.addEventListener("htmx:configRequest", (event) => {
    event.detail.headers["X-CSRF-Token"] = token.content;
  });
  document.addEventListener("htmx:responseError", (event) => {
    if ([401, 403].includes(event.detail.xhr.status)) check();
  });
  lock.addEventListener("keydown", (event) => event.stopPropagation()); // The page's shortcuts.
  lock.addEventListener("close", () => locked && lock.showModal());
})();
