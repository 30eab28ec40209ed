// Says so when a request fails. A page that has silently stopped updating would mislead.
(() => {
  const connection = document.getElementById("connection");
  let failed = null;

  function report(event, text) {
    const notice = Object.assign(document.createElement("p"), { className: "notice problem", textContent: text });
    failed = event.detail.pathInfo.requestPath.split("?")[0];
    connection.replaceChildren(notice);
  }

  document.addEventListener("htmx:sendError", (event) =>
    report(event, "The node cannot be reached, so this page may be out of date."),
  );
  document.addEventListener("htmx:responseError", (event) => {
    const reasons = {
      401: "You have been logged out. Log in again in another tab to keep what you have typed here.",
      403: "The node refused that. Your role may not allow it, or you have logged in again since this page was loaded.",
      404: "What this page shows is no longer there.",
    };
    const status = event.detail.xhr.status;
    report(event, reasons[status] ?? `The node could not do that (HTTP ${status}), so this page may be out of date.`);
  });
  document.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.successful && event.detail.pathInfo.requestPath.split("?")[0] === failed) connection.replaceChildren();
  });
})();
