// Runs before the first paint, so that a chosen theme does not flash.
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

// The server shows times, and reads date filters, in the browser's zone.
document.cookie = `memory_console_zone=${encodeURIComponent(
  Intl.DateTimeFormat().resolvedOptions().timeZone,
)}; path=/; max-age=31536000; samesite=lax`;
