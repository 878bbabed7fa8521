// Vector arithmetic.

/** @param {Float64Array} one @param {Float64Array} other */
export function dot(one, other) {
  let sum = 0;
  for (let at = 0; at < one.length; at++) sum += one[at] * other[at];
  return sum;
}

/** @param {Float64Array} total @param {Float64Array} part @param {number} scale */
export function addScaled(total, part, scale) {
  for (let at = 0; at < total.length; at++) total[at] += scale * part[at];
}
