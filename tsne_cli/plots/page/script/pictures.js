// The rows of an image stack, as pictures.

import { features } from "columns";
import { element } from "dom";
import { content } from "unpacking";

export const hasPictures = Boolean(content.features?.image);

let [darkest, brightest] = [0, 0];
for (const value of hasPictures ? content.features.values : []) {
  if (value < darkest) darkest = value;
  if (value > brightest) brightest = value;
}

/** From a value for each feature. All pictures share one scale. */
export function pictureOf(values) {
  const {
    shape: [height, width],
    strides: [down, across, channelStride = 0],
  } = content.features.image;
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const place = Math.floor(pixel / width) * down + (pixel % width) * across;
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * pixel + channel] =
        (255 * (values[place + channel * channelStride] - darkest)) / (brightest - darkest);
    }
  }
  const canvas = element("canvas", { className: "picture", width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export const pictureOfRow = (row) =>
  hasPictures && pictureOf(features.map((feature) => feature.at(row)));
