import { $, ask } from "./dom.js";

const CAUSES = {
  NotAllowedError: "The browser was not allowed to use the camera.",
  NotFoundError: "No camera was found.",
};

let current = null;

/** Turn the camera off, even if it is still starting. */
export const stopCamera = () => current?.abort();

/** Play the camera in `video`. Returns a `signal` that aborts when it stops, and a promise that it is `playing`. */
export function startCamera(video) {
  stopCamera();
  const session = (current = new AbortController());
  const play = async () => {
    if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
    const stream = await navigator.mediaDevices
      .getUserMedia({ video: { facingMode: "user", width: { ideal: 1280 } } })
      .catch((error) => {
        throw new Error(CAUSES[error.name] ?? "The camera could not be started.");
      });
    const [track] = stream.getTracks();
    if (session.signal.aborted) return track.stop();
    session.signal.addEventListener("abort", () => track.stop());
    track.onended = () => session.abort(); // unplugged
    video.srcObject = stream;
    await new Promise((resolve) => (video.onloadeddata = resolve));
  };
  return { signal: session.signal, playing: play() };
}

export async function snapshot(video) {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  const photo = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
  return new File([photo], "camera.jpg", { type: photo.type });
}

/** Resolve to a JPEG file, or to null if the user cancels. The camera is on only while its dialog is open. */
export async function takePhoto() {
  const [dialog, video, shutter] = [$("#camera"), $("#camera video"), $("#camera .primary")];
  const { signal, playing } = startCamera(video);
  signal.addEventListener("abort", () => dialog.close());
  shutter.disabled = true;
  const choice = ask(dialog);
  try {
    await Promise.race([playing, choice]);
    shutter.disabled = false;
    shutter.focus();
    return (await choice) ? await snapshot(video) : null;
  } finally {
    if (!signal.aborted) stopCamera();
  }
}
