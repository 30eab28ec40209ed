const token = document.querySelector("meta[name=csrf-token]");
document.addEventListener("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRF-Token"] = token.content;
});
