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
      401: "You were logged out, so that was not done. Try it again.",
      403: "The node refused that. Your role may not allow it, or you have logged in again since this page was loaded.",
      404: "Part of this page is not there, or no longer is.",
    };
    const status = event.detail.xhr.status;
    if (status === 401 && event.detail.requestConfig.verb === "get") return; // The page locks itself.
    report(event, reasons[status] ?? `The node could not do that (HTTP ${status}), so this page may be out of date.`);
  });
  document.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.successful && event.detail.pathInfo.requestPath.split("?")[0] === failed) connection.replaceChildren();
  });
})();
