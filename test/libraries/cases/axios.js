import axios from "axios";

const baseURL = `http://127.0.0.1:${process.env.HTTP_PORT}`;
const instance = axios.create({ baseURL, proxy: false });

export const run = async (id) => [
  (await instance.get(`/users/${id}`)).data,
  (await axios.get(`${baseURL}/user`, { params: { id }, proxy: false })).data,
];
export const input = 7;
export const expected = ["GET /users/7", "GET /user?id=7"];
