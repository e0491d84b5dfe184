import { $, ask } from "./dom.js";

const CAUSES = {
  NotAllowedError: "The browser was not allowed to use the camera.",
  NotFoundError: "No camera was found.",
};

/** Resolve to a JPEG file, or to null if the user cancels. The camera is on only while its dialog is open. */
export async function takePhoto() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { facingMode: "user", width: { ideal: 1280 } } })
    .catch((error) => {
      throw new Error(CAUSES[error.name] ?? "The camera could not be started.");
    });
  const video = $("#camera video");
  const shutter = $("#camera .primary");
  try {
    if ($("#camera").open) return null; // a second click while the camera was starting
    shutter.disabled = true;
    video.onloadeddata = () => {
      shutter.disabled = false;
      shutter.focus();
    };
    video.srcObject = stream;
    if (!(await ask($("#camera")))) return null;
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    const photo = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
    return new File([photo], "camera.jpg", { type: photo.type });
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
